"""Runs one turn of Codex in plan mode, which `codex exec` lacks: `codex_plan.py PROMPT SERVER_COMMAND...`."""

import json
import subprocess
import sys


def main(prompt, *command):
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    messages = map(json.loads, server.stdout)

    def call(method, **params):
        print(json.dumps({"id": method, "method": method, "params": params}), file=server.stdin, flush=True)
        reply = next(message for message in messages if message.get("id") == method)
        assert "result" in reply, reply
        return reply["result"]

    call("initialize", clientInfo={"name": "interop", "version": "1"}, capabilities={"experimentalApi": True})
    [latest, *_] = call("thread/list", sourceKinds=["exec"])["data"]
    model = call("thread/resume", threadId=latest["id"])["model"]
    mode = {"mode": "plan", "settings": {"model": model}}
    call(
        "turn/start", threadId=latest["id"], input=[{"type": "text", "text": prompt}], collaborationMode=mode
    )
    for message in messages:
        if message.get("method") == "item/completed":
            print(json.dumps(message["params"]))
        elif message.get("method") == "turn/completed":
            server.communicate()
            return message["params"]["turn"]["status"] != "completed"
    return "the server stopped"


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
