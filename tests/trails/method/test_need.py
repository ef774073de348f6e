import random
from dataclasses import replace

from backtrail.trails.method.evidence import Evidence, Passage
from backtrail.trails.method.need import WeightedEvidence, need_of
from backtrail.trails.method.summary import MAX_WORDS


def evidence_of(*passages, title="", queries=(), seconds=None, reliabilities=None, language="en"):
    reached = tuple(Passage(p, 0, False, 0) if isinstance(p, str) else p for p in passages)
    evidence = Evidence(language, queries, "", "", title, False, seconds, (), reached)
    return WeightedEvidence(evidence, reliabilities or {})


def need(*steps, common=()):
    def rarity(terms):
        return [0.1 if term in common else 1 for term in terms]

    return need_of(steps, rarity, with_text=True)


def test_rare_terms_outweigh_common_ones():
    step = evidence_of("thing thing thing compressor")
    assert need(step).terms == ("thing", "compressor")
    assert need(step, common={"en:thing"}).terms == ("compressor", "thing")


def test_later_steps_outweigh_earlier_ones():
    assert need(evidence_of("boilers"), evidence_of("pumps")).terms == ("pumps", "boilers")


def test_a_page_left_at_once_counts_for_little():
    assert (
        need(evidence_of("boilers", seconds=90), evidence_of("pumps", seconds=2)).terms[0]
        == "boilers"
    )


def test_a_passage_that_was_read_outweighs_one_that_was_not():
    step = evidence_of("boilers boilers", Passage("pumps", 0, False, 20))
    assert need(step).terms == ("pumps", "boilers")


def test_a_block_that_seldom_belongs_counts_for_little():
    step = evidence_of(
        Passage("boilers boilers", 1, False, 0), "pumps", reliabilities={0: 1, 1: 0.1}
    )
    assert need(step).terms == ("pumps", "boilers")


def test_typed_words_name_the_need_and_else_the_nearest_title():
    steps = (
        evidence_of("pumps", title="Heat pumps"),
        evidence_of("pumps pumps grants", title="Apply here"),
    )
    assert need(*steps).name == "Heat pumps"
    typed = need(evidence_of("pumps", queries=("quiet heating",)))
    assert (typed.name, set(typed.terms)) == ("quiet heating", {"quiet", "heating", "pumps"})


def test_terms_keep_their_spelling_in_any_script():
    assert need(evidence_of("Die Wärmepumpen 2026", language="de")).terms == ("wärmepumpen",)
    assert "冰箱" in need(evidence_of("冰箱噪音。冰箱压缩机。", language="xx")).terms


def test_a_sentence_is_not_given_again_after_a_piece_of_it():
    piece = "the compressor sits on rubber mounts which harden with age and pass on every vibration"
    step = evidence_of(f"As a rule {piece} to the cabinet.")
    step = WeightedEvidence(replace(step.evidence, context=piece), {})
    assert need(step).text == piece


def test_the_text_is_short_and_says_nothing_twice():
    choose = random.Random(1).choices
    vocabulary = [f"word{number}x" for number in range(900)]
    sentences = [" of the ".join(choose(vocabulary, k=6)) + "." for _ in range(2000)]
    step = evidence_of(*sentences, title="A title")
    *lines, phrases = need(step, step).text.splitlines()
    pieces = [*lines, *phrases.split(", ")]
    assert len(pieces) == len(set(pieces))
    assert 400 < len(" ".join(pieces).split()) <= MAX_WORDS
