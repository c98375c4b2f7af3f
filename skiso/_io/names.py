"""The usual column names for each role, as ``key_of`` writes them."""

import re

_TEXTS = "text sentence sent s question word vector embedding"
SIDES = [
    *((stem + a, stem + b) for stem in _TEXTS.split() for a, b in ("12", "ab")),
    *(("query", other) for other in ("document", "doc", "passage", "positive", "answer", "text")),
    ("queries", "documents"),
    ("queryembedding", "documentembedding"),
    ("question", "answer"),
    ("anchor", "positive"),
    ("premise", "hypothesis"),
    ("first", "second"),
    ("source", "target"),
    ("src", "tgt"),
    ("1string", "2string"),
]

# Within a role, a file's column from an earlier group wins over one from a later group.
_NAMES = {
    "text": [
        "text texts",
        "sentence sentences content body document doc passage paragraph abstract review tweet "
        "message comment utterance",
    ],
    "vector": ["embedding embeddings vector vectors vec emb"],
    "id": [
        "id ids uid uuid",
        "docid documentid queryid corpusid qid pid docno textid pairid key",
        "idx index unnamed0 indexlevel0",
        "word words token tokens",
    ],
    "label": ["label labels", "class category topic intent sentiment"],
    "score": [
        "score scores similarity similarityscore gold goldscore",
        "sim relatedness relatednessscore rating relevance quality",
        "label labels isduplicate",
    ],
    "language": ["language lang languagecode langcode languages locale"],
    "language1": ["language1 lang1 languagea langa"],
    "language2": ["language2 lang2 languageb langb"],
    "group": ["group groups groupid"],
}
NAMES = {role: [group.split() for group in groups] for role, groups in _NAMES.items()}
TEXT_NAMES = {name for group in NAMES["text"] for name in group}
KNOWN = {name for groups in NAMES.values() for group in groups for name in group}.union(*SIDES)
# These are hardly ever a row's own value.
USUAL = {name for groups in NAMES.values() for name in groups[0]}
NOT_VECTORS = {"inputids", "attentionmask", "tokentypeids", "tokenids", "labels"}
SAMPLE_NAMES = TEXT_NAMES.union(*NAMES["vector"], *SIDES)
# These have no role, but are seldom a row's own value.
LIKELY = {"title", "name", "description", "headline", "summary", "subject", "product", "type"}
OTHERS_IDS = re.compile("user|author|parent|cluster|class|categor|topic|request|session|source|ref")


def is_vector_name(name: str) -> bool:
    return re.search(r"(?i)(embedding|vector|(?<![a-z])(emb|vec))s?$", name) is not None


def is_id_name(name: str) -> bool:
    return re.search(r"(?i:(?<![a-z])(uu)?ids?)$|[a-z]I[dD]$", name) is not None
