import importlib
import json
import sys
from base64 import b64decode

verdicts = []
for trial in json.load(sys.stdin.buffer):
    # WSGI and ASGI servers decode headers as Latin-1.
    headers = {name: b64decode(value).decode("latin-1") for name, value in trial["headers"].items()}
    code = importlib.import_module(f"f{trial['format']}")
    verdicts.append(code.verify_webhook(trial["secret"], headers, b64decode(trial["body"])))
print(json.dumps(verdicts))
