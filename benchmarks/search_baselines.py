"""The methods that search.py compares with. They share no ranking code with Backtrail."""

import tantivy
from tantivy import Filter, Occur, Query

WINDOW = 200


class Bm25:
    """Plain BM25 over any cut of the pages. A page ranks by its best part."""

    def __init__(self, pages, cut, *, stemmed):
        builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple()).filter(Filter.lowercase())
        if stemmed:
            builder = builder.filter(Filter.stopword("english")).filter(Filter.stemmer("english"))
        self._analyzer = builder.build()
        schema = tantivy.SchemaBuilder()
        schema.add_text_field("page", stored=True, tokenizer_name="raw")
        for field in ("title", "text"):
            schema.add_text_field(field, tokenizer_name="plain", index_option="freq")
        self._index = tantivy.Index(schema.build())
        self._index.register_tokenizer("plain", self._analyzer)
        with self._index.writer(num_threads=1) as writer:
            for visit, rendition in pages:
                for text in cut(rendition):
                    fields = {"page": visit.page, "title": rendition.title, "text": text}
                    writer.add_document(tantivy.Document(**fields))
        self._index.reload()

    def any_word(self, query):
        return self._pages(self._words(query, "text", Occur.Should))

    def wasp(self, query):
        """All words in the text, or in the title at twice the weight; hits need a snippet."""
        title = Query.boost_query(self._words(query, "title", Occur.Must), 2)
        either = [(Occur.Should, self._words(query, "text", Occur.Must)), (Occur.Should, title)]
        has_snippet = Query.const_score_query(self._words(query, "text", Occur.Should), 0)
        both = [(Occur.Must, Query.boolean_query(either)), (Occur.Must, has_snippet)]
        return self._pages(Query.boolean_query(both))

    def _words(self, query, field, occur):
        schema = self._index.schema
        words = self._analyzer.analyze(query)
        return Query.boolean_query(
            [(occur, Query.term_query(schema, field, word, "freq")) for word in words]
        )

    def _pages(self, query):
        searcher, pages = self._index.searcher(), {}
        for _, address in searcher.search(query, 1000, count=False).hits:
            pages[searcher.doc(address)["page"][0]] = None
            if len(pages) == 10:
                break
        return list(pages)


def whole_page(rendition):
    return ["\n".join(blocks(rendition))]


def paragraphs(rendition):
    """DomPS: a part for each paragraph, heading, item or cell."""
    return whole_page(rendition)[0].splitlines()


def fixed_windows(rendition):
    return _windows(whole_page(rendition)[0])


def blocks(rendition):
    return rendition.texts


def windows_of_blocks(rendition):
    return [window for block in blocks(rendition) for window in _windows(block)]


def _windows(text):
    words, step = text.split(), WINDOW // 2
    return [" ".join(words[i : i + WINDOW]) for i in range(0, max(len(words) - step, 1), step)]
