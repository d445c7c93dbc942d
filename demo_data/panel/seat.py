"""A scripted seat for the demo panel. Its votes are synthetic, and it calls no model.

Like any command seat, it reads one case as JSON and prints one verdict as JSON.
"""

import json
import sys

# A case that a seat has no vote for makes it crash, which is recorded as an error.
VOTES = {
    "careful": {
        "empty-mean": (True, "len(values) is 0 for an empty list, and nothing guards it."),
        "shared-default": (True, "The list is made once, so each call adds to the same one."),
        "leap-century": (True, "I see no rule for years that divide by 400."),
        "unclosed-file": (False, "The with block closes the file on every path."),
        "broad-except": (True, "A mistyped port becomes 8080 and nobody is told."),
        "naive-clock": (True, "The deadline moves by an hour when local time changes."),
        "set-order": (True, "A set of strings has no fixed order between processes."),
        "stale-cache": (True, "Nothing in these lines ever clears the cache."),
    },
    "lenient": {
        "empty-mean": (True, "Dividing by the length looks unsafe."),
        "shared-default": (True, "A mutable default is a known trap."),
        "leap-century": (True, "Century years are often handled wrongly."),
        "unclosed-file": (True, "There is no call to close()."),
        "broad-except": (True, "Catching Exception is too broad."),
        "naive-clock": (True, "The time has no zone."),
        "set-order": (True, "Sets are unordered."),
        "stale-cache": (True, "Caches go stale."),
    },
    "strict": {
        "empty-mean": (True, "mean([]) evaluates 0 / 0."),
        "shared-default": (False, "No caller is shown that leaves the argument out."),
        "leap-century": (True, "2000 divides by 100, so the first test excludes it."),
        "unclosed-file": (False, "Returning inside a with block still closes the file."),
        "broad-except": (False, "Falling back to a default looks intended."),
        "naive-clock": (False, "The lines do not show that the host leaves UTC."),
        "set-order": (True, "The result depends on the hash seed."),
        "stale-cache": (True, "A second call never reaches the file."),
    },
    "unreliable": {
        "empty-mean": (True, "An empty list raises."),
        "shared-default": (True, "Tags leak between calls."),
        "leap-century": (True, "The claim matches the code."),
        "unclosed-file": (False, "A context manager is used."),
        "broad-except": (False, "This is a matter of style."),
        "set-order": (True, "The order can vary."),
    },
}

case = json.load(sys.stdin)
vote = VOTES[sys.argv[1]].get(case["case_id"])
if vote is None:
    sys.exit("scripted crash")
print(json.dumps({"passed": vote[0], "explanation": f"Scripted: {vote[1]}"}))
