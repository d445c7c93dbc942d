"""Match rulings and baselines to a promptfoo log that has several prompts or providers.

`compare`, `judge` and the first two releases call such a case `test / provider`. The other
commands call it `test`, and name the agent apart. Either spelling must find it.
"""

from evalarc_report.model.ids import id_aliases
from evalarc_report.model.supplements import Supplements
from evalarc_report.readers.context import Context

_Ids = tuple[str, str | None]
"""A case id and an agent."""


def with_agents_as_read(given: Supplements, context: Context) -> Supplements:
    """Return the rulings and baselines with each case spelled as this reading spelled it."""
    named = {(ruling.case_id, ruling.agent) for ruling in given.rulings or ()}
    for baseline in given.baselines.values():
        named.update((name.case_id, name.agents.agent) for name in baseline.targets)
    new = _respelled(named, context)
    rulings = []
    for ruling in given.rulings or ():
        case_id, agent = new[ruling.case_id, ruling.agent]
        rulings.append(ruling._replace(case_id=case_id, agent=agent))
    baselines = {}
    for section, baseline in given.baselines.items():
        targets = {}
        for name, target in baseline.targets.items():
            case_id, agent = new[name.case_id, name.agents.agent]
            agents = name.agents._replace(agent=agent)
            targets[name._replace(case_id=case_id, agents=agents)] = target
        baselines[section] = baseline._replace(targets=targets)
    return given._replace(rulings=rulings or given.rulings, baselines=baselines)


def _respelled(named: set[_Ids], context: Context) -> dict[_Ids, _Ids]:
    """Map each of these to the reading's spelling. Either may come from `--omit-text`."""
    as_read: dict[_Ids, _Ids] = {}
    for joined, (test, agent) in context.joined_ids.items():
        if context.options.omit_text:
            joined, test, agent = map(context.text_ids.hidden, (joined, test, agent))
        spelling = (test, agent) if context.agents_apart else (joined, None)
        as_read[joined, None] = as_read[test, agent] = spelling
    known = {name for ids in as_read for name in ids if name}
    aliases = id_aliases(known, {name for ids in named for name in ids if name})
    respelled = {}
    for case_id, name in named:
        plain = aliases.get(case_id, case_id), name and aliases.get(name, name)
        respelled[case_id, name] = as_read.get(plain, (case_id, name))
    return respelled
