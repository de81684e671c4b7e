"""Real HTTP servers on loopback that speak the documented APIs of the GDC and of Hugging Face."""

import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import threading
import uuid
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

RELEASE = "Data Release 43.0 - May 07, 2025"
HEADER = (
    "# gene-model: GENCODE v36\n"
    "gene_id\tgene_name\tgene_type\tunstranded\tstranded_first\tstranded_second"
    "\ttpm_unstranded\tfpkm_unstranded\tfpkm_uq_unstranded\n"
    "N_unmapped\t\t\t9\t9\t9\t\t\t\n"
    "N_multimapping\t\t\t9\t9\t9\t\t\t\n"
    "N_noFeature\t\t\t9\t9\t9\t\t\t\n"
    "N_ambiguous\t\t\t9\t9\t9\t\t\t\n"
)


def star_counts(genes):
    """A STAR-Counts file from (gene_id, symbol, TPM) rows."""
    rows = [f"{id}\t{name}\tprotein_coding\t7\t3\t4\t{tpm}\t0.5\t0.6\n" for id, name, tpm in genes]
    return (HEADER + "".join(rows)).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self.path)
        self.server.answer(self, body)

    do_POST = do_HEAD = do_GET

    def reply(self, content, status=200, headers=(), sent=None):
        """Answer; with `sent`, hang up after that many of the promised bytes."""
        if not isinstance(content, bytes):
            content = json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[:sent])
        self.close_connection = sent is not None

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


def _values(record, path):
    if isinstance(record, list):
        return [value for item in record for value in _values(item, path)]
    return _values(record.get(path[0], []), path[1:]) if path else [record]


def _matches(record, test):
    if test["op"] == "and":
        return all(_matches(record, part) for part in test["content"])
    assert test["op"] == "in"
    field, allowed = test["content"]["field"], test["content"]["value"]
    return any(value in allowed for value in _values(record, field.split(".")))


def _only(record, paths):
    """Only the fields asked for, as the GDC answers."""
    if isinstance(record, list):
        return [_only(item, paths) for item in record]
    if not isinstance(record, dict):
        return record
    inner = {name: [path[1:] for path in paths if path[0] == name] for name in record}
    return {name: _only(record[name], rest) for name, rest in inner.items() if rest}


class GdcServer(Server):
    """`faults[path]` queues what goes wrong with the next requests for that path."""

    def __init__(self, largest_page=4):
        super().__init__()
        self.largest_page = largest_page
        self.records = {"/cases": [], "/files": []}
        self.data = {}
        self.warnings = {}
        self.faults = defaultdict(deque)
        self.stalled = threading.Event()

    def add_case(self, patient, status="Alive", death=None, seen=(), visits=(), project="BRCA"):
        self.records["/cases"].append(
            {
                "submitter_id": patient,
                "project": {"project_id": f"TCGA-{project}"},
                "demographic": {"vital_status": status, "days_to_death": death},
                "diagnoses": [{"days_to_last_follow_up": day} for day in seen],
                **({"follow_ups": [{"days_to_follow_up": d} for d in visits]} if visits else {}),
            }
        )

    def add_file(self, barcode, content, project="BRCA", **fields):
        """List `content`, bytes or a Path, as an aliquot's RNA; return the path that serves it."""
        file_id = str(uuid.uuid5(uuid.NAMESPACE_OID, barcode))
        self.data[f"/data/{file_id}"] = content
        content = self._content(f"/data/{file_id}")
        sample = {
            "submitter_id": barcode[:16],
            "tissue_type": "Tumor" if barcode[13] == "0" else "Normal",
            "portions": [{"analytes": [{"aliquots": [{"submitter_id": barcode}]}]}],
        }
        case = {"submitter_id": barcode[:12], "project": {"project_id": f"TCGA-{project}"}}
        self.records["/files"].append(
            {
                "file_id": file_id,
                "file_size": len(content),
                "md5sum": hashlib.md5(content).hexdigest(),
                "access": "open",
                "data_type": "Gene Expression Quantification",
                "analysis": {"workflow_type": "STAR - Counts"},
                "cases": [case | {"samples": [sample]}],
                **fields,
            }
        )
        return f"/data/{file_id}"

    def downloads(self):
        return [path for path in self.requests if path.startswith("/data/")]

    def _content(self, path):
        content = self.data[path]
        return content.read_bytes() if isinstance(content, Path) else content

    def _search(self, path, query, fault):
        found = [record for record in self.records[path] if _matches(record, query["filters"])]
        key, _ = query["sort"].split(":")
        found.sort(key=lambda record: record[key])
        start = max(0, int(query.get("from", 0)) - (fault == "shifted page"))
        size = 0 if fault == "empty page" else min(int(query.get("size", 10)), self.largest_page)
        hits = _only(
            found[start : start + size], [f.split(".") for f in query["fields"].split(",")]
        )
        pagination = {"count": len(hits), "total": len(found), "size": size, "from": start}
        return {"data": {"hits": hits, "pagination": pagination}, "warnings": self.warnings}

    def answer(self, request, body):
        path = request.path
        fault = self.faults[path].popleft() if self.faults[path] else None
        if path == "/status":
            content = json.dumps({"data_release": RELEASE, "status": "OK", "version": 1}).encode()
        elif path in self.records:
            content = json.dumps(self._search(path, json.loads(body), fault)).encode()
        elif path in self.data:
            content = self._content(path)
        else:
            fault = 404
        match fault:
            case int():
                headers = {"Retry-After": 1} if fault == 429 else {}
                request.reply({"message": "not now"}, fault, headers)
            case "empty":
                request.reply(b"")
            case "short":
                request.reply(content[:-10])
            case "long":
                request.reply(content * 2)
            case "corrupt":
                request.reply(content[:-2] + b"7\n")
            case "cut":
                request.reply(content, sent=len(content) // 2)
            case "stall":
                request.reply(content, sent=len(content) // 2)
                self.stalled.set()
                self.closing.wait()
            case _:
                request.reply(content)


class HubServer(Server):
    """A gated data set: anyone may list it, and only `TOKEN` may download."""

    TOKEN = "hf_approved"
    DATA_SET = "datasets/MahmoodLab/UNI2-h-features"

    def __init__(self):
        super().__init__()
        self.archives = {}

    def answer(self, request, body):
        oids = {name: hashlib.sha1(content).hexdigest() for name, content in self.archives.items()}
        name = request.path.removeprefix(f"/{self.DATA_SET}/resolve/main/TCGA/")
        if request.path.startswith(f"/api/{self.DATA_SET}/tree/main/TCGA"):
            request.reply(
                [
                    {"type": "file", "path": f"TCGA/{name}", "size": len(data), "oid": oids[name]}
                    for name, data in self.archives.items()
                ]
            )
        elif name not in self.archives:
            request.reply({"error": "Entry not found"}, 404, {"X-Error-Code": "EntryNotFound"})
        elif request.headers["Authorization"] != f"Bearer {self.TOKEN}":
            request.reply({"error": "Access is restricted"}, 403, {"X-Error-Code": "GatedRepo"})
        else:
            headers = {"X-Repo-Commit": "c" * 40, "ETag": f'"{oids[name]}"'}
            request.reply(self.archives[name], headers=headers)

    def run_features(self, project, out, token=TOKEN):
        """`survcal features` in a new process, as the library reads HF_ENDPOINT on import."""
        environment = {name: value for name, value in os.environ.items() if "HF_" not in name}
        environment |= {"HF_ENDPOINT": self.url, "HF_TOKEN": token, "HF_HOME": f"{out}-home"}
        command = [sys.executable, "-m", "survcal", "features", project, "--out", out]
        return subprocess.run(command, env=environment, capture_output=True, text=True)


def archive_of(members):
    """A .tar.gz from names and their bytes, or a TarInfo for what is not a file."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as tar:
        for name, content in members.items():
            if isinstance(content, tarfile.TarInfo):
                tar.addfile(content.replace(name=name))
            else:
                member = tarfile.TarInfo(name)
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
    return stream.getvalue()
