"""Words that name no topic. Search counts most of them, but they make poor labels."""

from backtrail.page.languages import OTHER, is_filler

# Folded, like the words they are compared with.
_LISTS = {
    "en": "above after again against all almost also although always am among another any anyone "
    "anything around because before being below between both cannot click come comes d doing don "
    "done down during each either else enough even ever every everything few find get gets "
    "getting go goes got here him however just know less let like ll m made make makes many may "
    "might more most much must near need needs neither never next no none nor not nothing now off "
    "often once one only onto other others out over own per please quite rather re read really "
    "said same say says see seen several shall since so some something still such take takes them "
    "themselves though through thus too try two under unless until up upon us use used uses using "
    "usually ve very via vs want way well whether while whose within without yes yet yours",
    "de": "aber alle allen alles als also am an andere aus bei beim bis da damit dann dass diese "
    "diesem diesen dieser dieses doch du durch einem eines er es etwa gegen gibt haben hat hatte "
    "hier ich ihr ihre immer jede jeder jetzt kann kein keine konnen man mehr muss mussen nach "
    "noch nun nur ob oder ohne schon sehr sein seine seit sie so soll uber um uns unter viel viele "
    "vom vor war waren warum weil weiter wenn werden wieder will wir wo zum zur zwischen",
    "fr": "ainsi apres aussi autre avant avoir bien c ces cet cette chaque chez comme comment doit "
    "donc dont elle elles encore entre ete etre faire fait ici ils j je leur leurs lui mais meme n "
    "ne nos notre nous on ont ou par peut plus pourquoi qu quand quel quelle s sa sans se ses si "
    "son sous tous tout toute toutes tres voir vos votre vous y",
    "es": "ademas antes aqui asi cada cuando debe desde despues donde ella entre esa ese esta "
    "estan estas este esto estos ha han hasta hay le les mas me mi mucho muy ni no nos o otra otro "
    "otros pero porque puede pueden segun ser si sin sobre solo son sus tambien te tiene todas "
    "todo todos tu uno ver ya",
}
_STOP_WORDS = {language: frozenset(words.split()) for language, words in _LISTS.items()}


def is_stop_word(word: str, language: str) -> bool:
    listed = _STOP_WORDS.get("en" if language == OTHER else language, ())
    return word in listed or is_filler(word, language)
