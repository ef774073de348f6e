"""How an entry lies in the index. The cluster only splits at spaces, and keeps no source."""

import base64
from collections import defaultdict
from typing import Any

from msgspec.structs import asdict

from backtrail.search.backend import Entry
from backtrail.search.scoring import K1, PAGE_LENGTH, B

# Listing the words with a prefix reads a field's every value in each entry that has one of them.
# So an entry's words are dealt over several fields, by their first letter.
_VOCABULARIES = 32
_TOKENS = {"type": "text", "analyzer": "tokens", "norms": False}
# BM25 without its rarity, which each shard would count for itself. The query brings the weights.
_SATURATION = (
    f"query.boost * doc.freq / (doc.freq + {K1} * (1 - {B} + {B} * doc.length / {PAGE_LENGTH}))"
)
MAX_HITS = 2**22


def vocabulary_field(word: str) -> str:
    return f"vocabulary{ord(word[0]) % _VOCABULARIES}"


def definition(shards: int, replicas: int) -> dict[str, Any]:
    vocabulary = {"type": "keyword", "index": False}
    return {
        "settings": {
            "number_of_shards": shards,
            "number_of_replicas": replicas,
            "refresh_interval": -1,  # a change shows when it is published, and no sooner
            # For forgetting: rewrite a segment for a single deletion, keep segments quick to
            # rewrite, and do not hold deleted entries for hours for a node that is away.
            "merge.policy.expunge_deletes_allowed": 0,
            "merge.policy.max_merged_segment": "256mb",
            "soft_deletes.retention_lease.period": "1m",
            "max_result_window": MAX_HITS,
            "similarity": {"saturation": {"type": "scripted", "script": {"source": _SATURATION}}},
            "analysis": {
                "tokenizer": {"spaces": {"type": "whitespace", "max_token_length": 4096}},
                "analyzer": {"tokens": {"tokenizer": "spaces"}},
            },
        },
        "mappings": {
            "dynamic": "strict",
            "_source": {"enabled": False},
            "properties": {
                **{
                    name: {"type": "long"} for name in ("id", "result", "times", "newest", "oldest")
                },
                "is_alone": {"type": "boolean"},
                "keys": {"type": "keyword", "doc_values": False},
                **{name: {"type": "keyword", "index": False} for name in ("site", "months")},
                "positions": {"type": "binary", "store": True},
                **dict.fromkeys(("words", "title"), _TOKENS),
                "terms": _TOKENS
                | {"index_options": "freqs", "norms": True, "similarity": "saturation"},
                **{f"vocabulary{number}": vocabulary for number in range(_VOCABULARIES)},
            },
        },
    }


def document(entry: Entry) -> dict[str, Any]:
    vocabularies = defaultdict(list)
    for word in set(" ".join(entry.tokens.words).split()):
        vocabularies[vocabulary_field(word)].append(word)
    fields = asdict(entry)
    tokens = asdict(fields.pop("tokens"))
    return {
        **fields,
        **tokens,
        "positions": base64.b64encode(entry.tokens.positions).decode(),
        **vocabularies,
    }
