"""`tune`, against scripted judges and writers on loopback."""

import json
import signal
import subprocess
import sys
import threading
import tomllib
from collections import Counter

import pytest
from runner.judge_support import read_rows, wait_until
from runner.loopback import completion, failure
from support import cli, write_csv

import evalarc_report as er
from benchmarks import scripted_judges as scripted
from benchmarks import tuning as benchmark
from evalarc_report.model.seats import Seat
from evalarc_report.runner.rubric import RubricSlot, config_with, next_version
from evalarc_report.runner.writer import rubric_in

CURED = f"{scripted.RUBRIC} {scripted.LENGTH.cure}"
USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


def is_for_writer(message):
    return "<judge_prompt>" in message


def saying(*rubrics):
    """A writer that gives these rubrics in turn, and then the last again."""
    left = list(rubrics)
    return lambda _: f"```\n{left.pop(0) if len(left) > 1 else left[0]}\n```"


class Bench:
    """A folder with 80 ruled answers, and a server with a judge that favours long ones."""

    def __init__(self, project, server):
        self.project, self.server, self.folder = project, server, project.folder
        self.output = self.folder / "tuning"
        self.rows = scripted.ruled_cases(80, 1)
        self.judge, self.writer = scripted.judge((scripted.LENGTH,), 0), scripted.writer()
        self.seat = {**server.seat, "prompt": scripted.PROMPT, "input_price": 1, "output_price": 2}
        project.write_seats(self.seat)
        server.script = [self.reply]

    def reply(self, message):
        text = (self.writer if is_for_writer(message) else self.judge)(message)
        return text if isinstance(text, tuple) else completion(text, usage=USAGE)

    def write(self):
        texts = ("input", "output", "reference")
        answers = [{k: row[k] for k in ("case_id", *texts)} for row in self.rows]
        rulings = [{k: v for k, v in row.items() if k not in texts} for row in self.rows]
        return write_csv(self.folder / "a.csv", answers), write_csv(self.folder / "r.csv", rulings)

    def tune(self, **options):
        return er.tune(*self.write(), self.project.config, self.output, **options)

    def cli(self, *flags):
        self.write()
        return cli("tune", "a.csv", "--labels", "r.csv", *flags, cwd=self.folder)

    @property
    def sent(self):
        return self.server.messages

    @property
    def sent_to_writer(self):
        return list(filter(is_for_writer, self.sent))

    @property
    def sets(self):
        return {row["case_id"]: row["split"] for row in read_rows(self.output / "rulings.jsonl")}


@pytest.fixture
def bench(project, server):
    return Bench(project, server)


def test_a_length_bias_is_cured_and_the_report_verifies(bench):
    config = bench.project.config
    config.write_text(f"# My own remark\n{config.read_text()}")
    before = config.read_bytes()
    result = bench.cli()
    tuning = result.json["tuning"]
    assert (result.code, tuning["verdict"], result.json["warnings"]) == (0, "better", [])
    assert (tuning["test"]["kappa"], tuning["test"]["broken"]) == (1, 0)
    assert tuning["test"]["n"] == result.json["test_cases"] == Counter(bench.sets.values())["test"]
    assert result.json["calls"] == len(bench.sent) == len(set(bench.sent)) == 161
    assert result.json["cost_usd"] == pytest.approx(161 * 120 / 1e6)
    assert config.read_bytes() == before
    written = (bench.output / "judges.toml").read_text()
    (old,), (new,) = (tomllib.loads(text)["seat"] for text in (before.decode(), written))
    prompt = scripted.PROMPT.replace(scripted.RUBRIC, result.json["rounds"][0]["rubric"])
    assert new == {**old, "version": "2", "prompt": prompt}
    assert written.startswith("# My own remark\n")
    page = (bench.folder / result.json["report"]).read_text()
    assert "<ins> Length earns nothing." in page
    assert "Cases fixed and broken" in page
    assert cli("verify", "tuning/report", cwd=bench.folder).code == 0
    assert cli(*result.json["next_command"].split()[1:], cwd=bench.folder).json["calls"] == 80


def test_a_judge_that_cannot_improve_is_not_called_better(bench):
    bench.judge = scripted.judge((), 0.25)
    result = bench.tune()
    tuning = result.report.result("tuning")
    assert tuning.dev.difference > 0
    assert (result.verdict, result.next_command) == ("no_clear_change", None)


def test_over_many_seeds_it_is_called_better_in_at_most_one_of_twenty():
    scenario = benchmark.SCENARIOS["cannot improve"]
    trials = [benchmark.trial(scenario, seed, 360, benchmark.by_plain_loop) for seed in range(60)]
    assert sum(each.verdict == "better" for each in trials) <= 3
    assert sum(each.learning_gain > 0 for each in trials) > 30


def split_in_halves(bench):
    for number, row in enumerate(bench.rows):
        row["split"] = "test" if number < 40 else "dev"
    return [row["input"] for row in bench.rows[:40]]


def test_a_rubric_that_harms_the_test_set_is_worse(bench):
    questions, judge = split_in_halves(bench), scripted.judge((scripted.LENGTH,), 0)

    def harmed(message):
        spoiled = scripted.LENGTH.cure in message and any(text in message for text in questions)
        return json.dumps({"passed": "true" not in judge(message)}) if spoiled else judge(message)

    bench.judge = harmed
    assert bench.tune().verdict == "worse"


def test_a_gain_is_not_believed_if_many_test_verdicts_are_missing(bench):
    bench.rows = scripted.ruled_cases(200, 1)
    for number, row in enumerate(bench.rows):
        row["split"] = "test" if number < 160 else "dev"
    lost, judge = [row["input"] for row in bench.rows[:160:3]], bench.judge
    bench.judge = lambda m: "?" if "Length" in m and any(text in m for text in lost) else judge(m)
    tuning = bench.tune().report.result("tuning")
    assert tuning.test.difference_interval[0] > 0
    assert (tuning.verdict, bool(tuning.withheld)) == ("no_clear_change", True)


def test_the_writer_sees_notes_and_classes_and_never_a_test_case(bench):
    questions = split_in_halves(bench)
    for number, row in enumerate(bench.rows):
        row |= {"note": f"{row['note']} <{number}>", "failure_class": f"of-{row['split']}"}
    twins = [row | {"case_id": f"twin-{row['case_id']}", "split": "dev"} for row in bench.rows[:40]]
    bench.rows = twins + bench.rows
    bench.judge = scripted.judge((), 0.25)
    result = bench.tune()
    told = "".join(bench.sent_to_writer)
    assert "long but wrong" in told and "of-dev" in told
    secrets = [*questions, "of-test", *(f"<{number}>" for number in range(40))]
    assert [text for text in secrets if text in told] == []
    assert (result.test_cases, result.learning_cases) == (40, 40)
    assert "cases_repeated" in [notice.code for notice in result.warnings]
    last_written = max(n for n, message in enumerate(bench.sent) if is_for_writer(message))
    assert not any(text in "".join(bench.sent[:last_written]) for text in questions)


def test_copies_of_a_case_count_once_and_lie_on_one_side(bench):
    copies = [row | {"case_id": f"{row['case_id']}-{n}"} for n in range(3) for row in bench.rows]
    bench.rows = copies
    result = bench.tune()
    assert result.test_cases + result.learning_cases == len(bench.sets) == 80
    assert len(bench.sent) == len(set(bench.sent))


def test_a_case_that_the_prompt_quotes_is_left_out(bench):
    split_in_halves(bench)
    example = f"For example, pass this: {bench.rows[0]['output']}\n"
    bench.project.write_seats({**bench.seat, "prompt": example + scripted.PROMPT})
    result = bench.tune()
    assert (result.verdict, result.test_cases) == ("better", 39)
    assert [notice.code for notice in result.warnings] == ["ruling_in_prompt"]


@pytest.mark.parametrize(
    ("rubric", "outcome"),
    [
        (lambda rows: f"{CURED} Reject: {rows[41]['output'].upper()}", "quotes_a_case"),
        (lambda rows: f"{CURED} Take care with '{rows[3]['input']}'", "quotes_a_case"),
        (lambda rows: CURED + " Be careful." * 200, "too_long"),
        (lambda rows: CURED + " Read {{ output }}.", "has_placeholder"),
        (lambda rows: scripted.RUBRIC, "repeated"),
        (lambda rows: "", "no_rubric"),
    ],
)
def test_a_bad_rubric_is_discarded_before_the_judge_sees_it(bench, rubric, outcome):
    bench.writer = saying(rubric(bench.rows))
    result = bench.tune()
    assert {each.outcome for each in result.rounds} == {outcome}
    assert len(bench.sent) == 80 + len(result.rounds)
    assert (result.verdict, result.rubric) == ("no_clear_change", scripted.RUBRIC)
    assert result.config.read_text() == bench.project.config.read_text()
    assert er.verify(result.page.parent).verified


def test_a_rubric_cannot_outgrow_the_limit_a_little_at_a_time(bench):
    bench.rows = scripted.ruled_cases(80, 1, scripted.THREE_BIASES)
    bench.rows = [row | {"failure_class": row["note"]} for row in bench.rows]
    bench.judge = scripted.judge(scripted.THREE_BIASES, 0)
    cures = [f"{bias.cure}{' Be careful.' * 55}" for bias in scripted.THREE_BIASES]
    bench.writer = saying(*(" ".join(cures[:count]) for count in (1, 2, 3)))
    assert [each.outcome for each in bench.tune().rounds][:3] == ["kept", "kept", "too_long"]


def test_a_rubric_that_spoils_the_replies_is_dropped_and_the_search_goes_on(bench):
    judge = bench.judge
    spoiled = {"in verse": "A sonnet.", "a score": '{"score": 7}'}
    bench.judge = lambda m: next((text for cue, text in spoiled.items() if cue in m), judge(m))
    bench.writer = saying("Reply in verse.", "Give a score.", CURED)
    result = bench.tune()
    assert [each.outcome for each in result.rounds] == ["fixes_nothing", "no_gain", "kept"]


@pytest.mark.parametrize("limit", [101, 150, 230])
def test_the_limit_on_calls_is_never_passed(bench, limit):
    split_in_halves(bench)
    bench.judge = scripted.judge((), 0.25)
    planned = bench.tune(max_calls=limit, dry_run=True)
    result = bench.tune(max_calls=limit)
    assert result.rounds
    assert result.calls == len(bench.sent) <= planned.calls <= limit


def test_retries_count_against_the_limit_and_a_higher_one_resumes(bench):
    split_in_halves(bench)
    tries = Counter()

    def fails_twice(message):
        tries[message] += 1
        return failure(500) if tries[message] <= 2 else bench.reply(message)

    bench.server.script = [fails_twice]
    with pytest.raises(er.InputError, match=r"max_calls.*150 are spent"):
        bench.tune(max_calls=150)
    assert len(bench.sent) == 150
    bench.server.script = [bench.reply]
    assert bench.tune(max_calls=300).verdict == "better"


@pytest.mark.parametrize("fails_from", [50, 90])
def test_an_outage_stops_the_run_and_costs_no_rubric(bench, fails_from):
    split_in_halves(bench)
    bench.writer = saying(CURED)
    bench.server.script = [lambda m: bench.reply(m) if len(bench.sent) < fails_from else (404, "")]
    with pytest.raises(er.InputError, match="HTTP 404") as stopped:
        bench.tune()
    assert "retry" not in str(stopped.value)
    bench.server.script = [bench.reply]
    result = bench.tune()
    assert (result.verdict, result.report.result("tuning").test.n) == ("better", 40)
    assert result.calls == 161 - (fails_from - 1)


def test_a_search_that_found_nothing_goes_on_with_another_writer(bench):
    bench.writer = saying("Try harder.")
    assert bench.tune().verdict == "no_clear_change"
    assert bench.tune().calls == 0
    bench.writer = saying(CURED)
    result = bench.tune(writer="stronger")
    assert (result.verdict, result.calls) == ("better", 81)


@pytest.mark.parametrize("limit", [-1, 0, 100])
def test_a_limit_too_low_for_one_round_is_refused_before_any_call(bench, limit):
    split_in_halves(bench)
    result = bench.cli("--max-calls", str(limit))
    assert (result.code, "Give 101 or more" in result.stderr, bench.sent) == (2, True, [])
    assert bench.tune().learning_cases == 40


def test_a_dry_run_gives_the_calls_and_the_cost_and_writes_nothing(bench):
    split_in_halves(bench)
    planned = bench.cli("--dry-run").json
    assert (planned["dry_run"], planned["calls"]) == (True, 40 + 8 * 41 + 2 * 40)
    assert 0.05 < planned["cost_usd"] < 0.5
    assert (bench.sent, bench.output.exists()) == ([], False)


@pytest.mark.parametrize("killed_at", [20, 41, 60, 150])
def test_a_killed_run_resumes_and_repeats_only_the_call_in_flight(bench, killed_at):
    split_in_halves(bench)
    released = threading.Event()

    def hangs(message):
        if len(bench.sent) == killed_at:
            released.wait(60)
        return bench.reply(message)

    bench.server.script = [hangs]
    bench.write()
    words = ["tune", "a.csv", "--labels", "r.csv", "--concurrency", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "evalarc_report", *words], cwd=bench.folder
    ) as run:
        wait_until(lambda: len(bench.sent) == killed_at)
        run.send_signal(signal.SIGKILL)
    released.set()
    result = bench.tune()
    assert (result.verdict, result.earlier_calls) == ("better", killed_at)
    repeated = [message for message, times in Counter(bench.sent).items() if times > 1]
    assert (len(bench.sent), repeated) == (162, [bench.sent[killed_at - 1]])


def test_no_second_rubric_is_ever_scored_on_the_test_set(bench):
    bench.judge = scripted.judge((), 0.25)
    first = bench.tune()
    again = bench.tune(max_calls=1000, writer="stronger")
    assert (again.calls, again.rounds, again.verdict) == (0, first.rounds, first.verdict)
    bench.rows[0]["label"] = "reject"
    with pytest.raises(er.InputError, match="changed since this run began"):
        bench.tune()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[:24], "too few rulings"),
        (lambda rows: [rows[n % 24] | {"case_id": f"c{n}"} for n in range(96)], "too few rulings"),
        (lambda rows: [row | {"split": "test"} for row in rows], "too few rulings"),
        (lambda rows: [row | {"label": "pass"} for row in rows], "is the same"),
    ],
)
def test_too_few_rulings_are_refused_before_any_call(bench, change, message):
    bench.rows = change(bench.rows)
    result = bench.cli()
    assert (result.code, message in result.stderr) == (2, True)
    assert (bench.sent, bench.output.exists()) == ([], False)


def test_an_output_folder_with_the_config_or_other_files_is_refused(bench):
    bench.output.mkdir()
    (bench.output / "judgments.jsonl").write_text("mine")
    assert "holds the config" in bench.cli("-o", ".").stderr
    assert "no run of `tune`" in bench.cli().stderr
    assert (bench.sent, [path.name for path in bench.output.iterdir()]) == ([], ["judgments.jsonl"])


def test_the_writer_is_another_model_without_the_judges_reply_format(bench):
    config = bench.project.config
    config.write_text(config.read_text() + "parameters = { max_tokens = 9, temperature = 0 }\n")
    writer, bench.writer = bench.writer, lambda _: failure(404, message="no such model")
    assert "the writer 'typo'" in bench.cli("--writer", "typo").stderr
    bench.writer = writer
    assert bench.tune(writer="big").verdict == "better"
    settings = Counter(
        (body["model"], body.get("max_tokens"), body["temperature"])
        for _, _, body in bench.server.requests
    )
    assert settings == {("m", 9, 0): 160, ("typo", None, 0): 1, ("big", None, 0): 1}


def test_of_several_seats_one_is_named_and_the_others_stay(bench):
    bench.project.write_seats(bench.seat, bench.seat, {"command": ["./not-here"]})
    assert "--judge NAME" in bench.cli().stderr
    seats = tomllib.loads(bench.tune(judges="s2").config.read_text())["seat"]
    assert [seat["version"] for seat in seats] == ["1", "2", "1"]
    assert seats[0]["prompt"] == scripted.PROMPT


def test_a_judge_that_scores_needs_a_pass_rule_and_then_resumes(bench):
    judge = bench.judge
    bench.judge = lambda message: json.dumps({"score": 5 if "true" in judge(message) else 2})
    assert "--pass-at-least" in bench.cli().stderr
    (bench.folder / "evalarc-report.toml").write_text('pass_at_least = 4\nrequire = "ships"\n')
    assert bench.cli().json["tuning"]["verdict"] == "better"
    assert len(bench.sent) == 161


def test_rows_in_memory_may_hold_the_rulings_and_have_no_ids(bench):
    rows = [
        {"input": r["input"], "output": r["output"], "reference": r["reference"]}
        | {"human_label": r["label"]}
        for r in bench.rows
    ]
    bench.writer = saying(CURED)
    assert er.tune(rows, None, bench.project.config, bench.output).verdict == "better"


def test_a_judge_of_pairs_is_tuned(bench):
    sides = [("Right", "Wrong", "A"), ("Wrong", "Right", "B")] * 40
    pairs = [
        {"case_id": f"p{n}", "input": f"Q{n}", "output_a": a, "output_b": b}
        for n, (a, b, _) in enumerate(sides)
    ]
    labels = [{"case_id": f"p{n}", "label": side} for n, (_, _, side) in enumerate(sides)]
    bench.project.write_seats({**bench.seat, "prompt": "A: {{ output_a }} B: {{ output_b }}"})
    bench.judge = lambda message: "B" if "order" in message and "B: Right" in message else "A"
    bench.writer = saying("The order means nothing.")
    pairs = [pair | {"output_a": f"{pair['output_a']} {n}"} for n, pair in enumerate(pairs)]
    assert er.tune(pairs, labels, bench.project.config, bench.output).verdict == "better"


def seat_with(prompt):
    return Seat(name="j", model="m", version="1", base_url="http://127.0.0.1", prompt=prompt)


@pytest.mark.parametrize(
    ("prompt", "old", "new"),
    [
        ("A <rubric> x </rubric> {{ output }}", "x", "A <rubric>\nNEW\n</rubric> {{ output }}"),
        ("{{ output }}", "", "<rubric>\nNEW\n</rubric>\n\n{{ output }}"),
        ("<rubric>{{ r }}</rubric>", "", "<rubric>\nNEW\n</rubric>\n\n<rubric>{{ r }}</rubric>"),
        (
            "See <rubric>: <rubric>{{ '{{' }}</rubric>",
            "{{",
            "See <rubric>: <rubric>\nNEW\n</rubric>",
        ),
    ],
)
def test_only_the_rubric_of_a_prompt_is_replaced(prompt, old, new):
    slot = RubricSlot(seat_with(prompt))
    assert (slot.rubric, slot.prompt_with("NEW")) == (old, new)


@pytest.mark.parametrize("quote", ['"', "'", '"""', "'''"])
@pytest.mark.parametrize("rubric", ['Say """a""" \\n {% b %} "', "Größe\t\x01 '''"])
def test_any_rubric_survives_the_config(tmp_path, quote, rubric):
    text = f"# prompt = 'x'\n[[seat]]\nname='j'\nversion='1'\n'prompt' = {quote}P{quote} # Why\n"
    seat = RubricSlot(seat_with("P")).seat_with(rubric)
    written = config_with(text, seat, tmp_path)
    assert tomllib.loads(written)["seat"] == [{"name": "j", "version": "2", "prompt": seat.prompt}]
    assert RubricSlot(seat).rubric == rubric
    assert written.startswith("# prompt = 'x'\n") and written.endswith(" # Why\n")


def test_versions_and_fenced_blocks():
    assert [*map(next_version, ("9", "v1", "2024-06-01"))] == ["10", "v2", "2024-06-01-tuned"]
    assert rubric_in("Old:\n```\na\n```\nNew:\n```text\n<rubric>\nb\n</rubric>\n```") == "b"
    assert rubric_in("<think>```\na\n```</think>No block.") is None
    assert rubric_in("```\ncut off") is None


def test_discarded_replies_are_explained_and_a_finished_run_says_so(bench):
    bench.writer = lambda _: "Be stricter about length."
    first = bench.tune()
    notes = " ".join(first.report.findings["tuning"].notes)
    assert "discarded: the reply held no rubric in a fenced block (4 times)" in notes
    assert "rounds.md" in notes
    assert "Add notes" not in notes
    assert "tuning_finished" not in [notice.code for notice in first.warnings]
    again = bench.tune()
    assert (again.calls, again.warnings[-1].code) == (0, "tuning_finished")


@pytest.mark.parametrize("labels", [(), ("--labels", "a.csv")])
def test_the_reading_flags_reach_the_rulings_and_the_next_command(bench, labels):
    rows = [row | {"remark": "答えはこれで正しいと思います" * 9} for row in bench.rows]
    path = write_csv(bench.folder / "a.csv", rows)
    path.write_text(path.read_text("utf-8"), "shift_jis")
    result = cli("tune", "a.csv", *labels, "--encoding", "shift_jis", cwd=bench.folder)
    assert result.code == 0, result.stderr
    assert cli(*result.json["next_command"].split()[1:], cwd=bench.folder).json["calls"] == 80


def test_cases_that_hold_their_rulings_may_come_from_an_iterator(bench):
    result = er.tune(iter(bench.rows), None, bench.project.config, bench.output, dry_run=True)
    assert result.test_cases + result.learning_cases == len(bench.rows)
