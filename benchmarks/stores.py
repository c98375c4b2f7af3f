"""Does the reported score hold where the vectors are served?

model     skiso compare and skiso export on a BEIR folder with e5 and its prompts. The exported
          model then runs in sentence-transformers, and its vectors in two faiss indexes.
codes     48-byte winners in the exported faiss index, and in a table of PostgreSQL with pgvector.

The second starts a server of its own, on a socket in a temporary folder. Its programs must be on
the PATH, as after: micromamba create -p DIR -c conda-forge postgresql pgvector
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import faiss
import numpy as np
import pandas as pd
import sets
from common import CACHE, parser, show
from sentence_transformers import SentenceTransformer

import skiso


def command(*words: object) -> dict:
    line = [sys.executable, "-m", "skiso", *map(str, words), "--json"]
    return json.loads(subprocess.check_output(line))


def write_beir(folder: Path, data: object) -> None:
    (folder / "qrels").mkdir(parents=True)
    for name in "queries", "corpus":
        frame = pd.DataFrame({"_id": map(str, range(len(data[name]))), "text": data[name]})
        frame.to_json(folder / f"{name}.jsonl", orient="records", lines=True)
    links = data.relevance.tocoo()
    frame = pd.DataFrame({"query-id": links.row, "corpus-id": links.col, "score": links.data})
    frame.to_csv(folder / "qrels" / "train.tsv", sep="\t", index=False)


def model(name: str) -> None:
    train, test = map(sets.SEARCH[name], ("train", "test"))
    encoder, query_prompt, document_prompt = sets.MODELS["e5"]
    with tempfile.TemporaryDirectory() as folder:
        write_beir(data := Path(folder, "data"), train)
        result = command(
            *("compare", data, "--task", "search", "--save", saved := Path(folder, "best.skiso")),
            *("--model", encoder, "--max-length", sets.MAX_LENGTH, "--cache-dir", CACHE),
            *("--query-prompt", query_prompt, "--document-prompt", document_prompt),
        )
        exported, auto = command("export", saved), skiso.load(saved)
        is_stock = "documents" not in result["best_name"]
        served = SentenceTransformer(exported["output"], trust_remote_code=not is_stock)
        queries = served.encode_query(test.queries)
        if not is_stock:  # The queries' side must need no skiso all the same.
            alone = SentenceTransformer(command("export", saved, "--queries")["output"])
            queries = alone.encode(test.queries)
        documents = served.encode_document(test.corpus)
    for side in auto.query_transformer_, auto.transformer_:
        side[0].set_params(cache_dir=CACHE)
    found = {
        "the saved winner": sets.top_ten(
            auto.transform_queries(test.queries), auto.transform(test.corpus)
        ),
        "sentence-transformers": served.similarity(queries, documents).topk(10).indices.numpy(),
    }
    for kind in faiss.IndexFlatIP, faiss.IndexFlatL2:
        index = kind(documents.shape[1])
        index.add(documents)
        found[kind.__name__] = index.search(queries, 10)[1]
    scores = pd.Series(
        {label: sets.ndcg(test.relevance, own).mean() for label, own in found.items()}
    )
    show(f"{name}, {result['best_name']!r}: nDCG@10 of the test queries", scores.to_frame("score"))


@contextlib.contextmanager
def postgres() -> Iterator[Callable[[str], list[str]]]:
    """A function from SQL to the lines of its result."""
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*words: str, sql: str | None = None) -> list[str]:
            return subprocess.check_output(
                words, input=sql, text=True, user=user, cwd=folder
            ).splitlines()

        run("initdb", "--auth=trust", "data")
        run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", f"-k {folder} -c listen_addresses=")
        try:
            yield lambda sql: run(
                "psql", "-h", folder, "-qAt", "-v", "ON_ERROR_STOP=1", "postgres", sql=sql
            )
        finally:
            run("pg_ctl", "stop", "-D", "data")


def in_pgvector(sql: Callable[[str], list[str]], codes: np.ndarray, queries: np.ndarray) -> dict:
    rows = "".join(f"{row}\tx{code.tobytes().hex()}\n" for row, code in enumerate(codes))
    sql(
        "CREATE EXTENSION IF NOT EXISTS vector; DROP TABLE IF EXISTS documents;"
        f"CREATE TABLE documents (id integer PRIMARY KEY, code bit({8 * codes.shape[1]}));"
        f"COPY documents FROM STDIN;\n{rows}\\.\n"
    )
    searches = (
        f"SELECT id FROM documents ORDER BY code <~> X'{own.tobytes().hex()}' LIMIT 10;"
        for own in np.packbits(queries > 0, axis=1)
    )
    found = np.array(sql("\n".join(searches)), dtype=int).reshape(-1, 10)
    return {"found": found, "bytes": int(*sql("SELECT max(octet_length(code)) FROM documents"))}


def codes(name: str) -> None:
    rows = {}
    with postgres() as sql:
        for encoder in sets.MODELS:
            train, test, corpus = sets.search(name, encoder)
            for hamming in False, True:
                auto = skiso.AutoCorrector(
                    "search", max_bytes=48, hamming=hamming, cv=2, progress=False
                )
                auto.fit(train.queries[:400], train.relevance[:400], corpus=corpus)
                stored, queries = auto.encode(corpus), auto.transform_queries(test.queries)
                index = skiso.export.to_faiss(auto)
                index.add(corpus)
                index = faiss.deserialize_index(faiss.serialize_index(index))
                stores = {
                    "faiss": {
                        "found": index.search(test.queries, 10)[1],
                        "bytes": index.sa_code_size(),
                    }
                }
                if hamming:
                    stores["pgvector"] = in_pgvector(sql, stored, queries)
                measured = sets.tied_ndcg(test.relevance, queries @ auto.decode(stored).T)
                for store, own in stores.items():
                    score = sets.ndcg(test.relevance, own["found"]).mean()
                    key = (encoder, "bits" if hamming else "floats", store)
                    rows[key] = {
                        "choice": auto.best_name_,
                        "bytes": own["bytes"],
                        "measured": measured,
                        "in the store": score,
                    }
    show(f"{name}: nDCG@10 of the test queries", pd.DataFrame.from_dict(rows, orient="index"))


if __name__ == "__main__":
    parts = {"model": model, "codes": codes}
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="*", choices=parts, default=list(parts))
    arguments.add_argument("--data", choices=sets.SEARCH, default="NFCorpus")
    options = arguments.parse_args()
    for part in options.parts:
        parts[part](options.data)
