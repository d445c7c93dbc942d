"""Answers the action's `gh api` calls from the JSON file that GH_STATE names."""

import json
import os
import re
import sys
from pathlib import Path

state_file = Path(os.environ["GH_STATE"])
state = json.loads(state_file.read_text())
comments = state["comments"]
_, _, _, method, path, *_ = sys.argv
call = f"{method} {path.removeprefix('repos/owner/repo/issues/')}"

if call == "GET user" and state["user"]["type"] == "User":
    answer = state["user"]
elif listing := re.fullmatch(r"GET 7/comments\?per_page=(\d+)&page=(\d+)", call):
    size, page = map(int, listing.groups())
    answer = comments[(page - 1) * size : page * size]
elif os.environ["GH_TOKEN"] != "may-write" or call == "GET user":
    sys.exit("gh: Resource not accessible by integration (HTTP 403)")
elif call == "POST 7/comments":
    answer = {"id": len(comments), "user": state["user"], **json.load(sys.stdin)}
    comments.append(answer)
elif edit := re.fullmatch(r"PATCH comments/(\d+)", call):
    answer = comments[int(edit[1])]
    answer.update(json.load(sys.stdin))
else:
    sys.exit("gh: Not Found (HTTP 404)")
state_file.write_text(json.dumps(state))
print(json.dumps(answer))
