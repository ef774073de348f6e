"""How an entry lies in the index. The cluster only splits at spaces, and keeps no source."""

import base64
from collections import defaultdict
from typing import Any

from backtrail.search.backend import Entry
from backtrail.search.levels import LEVEL_FIELDS

# Listing the words with a prefix reads a field's every value in each entry that has one of them.
# So an entry's words are dealt over several fields, by their first letter.
_VOCABULARIES = 32
_TOKENS = {"type": "text", "analyzer": "tokens", "norms": False}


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
            "analysis": {
                "tokenizer": {"spaces": {"type": "whitespace", "max_token_length": 4096}},
                "analyzer": {"tokens": {"tokenizer": "spaces"}},
            },
        },
        "mappings": {
            "dynamic": "strict",
            "_source": {"enabled": False},
            "properties": {
                "id": {"type": "long", "index": False},
                "layout": {"type": "binary", "store": True},
                **dict.fromkeys(("words", "title"), _TOKENS),
                **dict.fromkeys(LEVEL_FIELDS, _TOKENS | {"index_options": "docs"}),
                **{f"vocabulary{number}": vocabulary for number in range(_VOCABULARIES)},
            },
        },
    }


def document(entry: Entry) -> dict[str, Any]:
    vocabularies = defaultdict(list)
    for word in set(" ".join(entry.words).split()):
        vocabularies[vocabulary_field(word)].append(word)
    return {
        "id": entry.id,
        "layout": base64.b64encode(entry.layout).decode(),
        "words": entry.words,
        "title": entry.title,
        **dict(zip(LEVEL_FIELDS, entry.levels, strict=True)),
        **vocabularies,
    }
