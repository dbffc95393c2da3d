"""The built-in analogy questions, each of which combines two word pairs of one relation. They are model-labelled."""

import itertools

NOTICE = (
    "The built-in questions are model-labelled, and their score is not comparable with published ones. For those, "
    "pass the Google set: https://github.com/tmikolov/word2vec/blob/master/questions-words.txt"
)

_RELATIONS = {
    "capital": """austria:vienna belgium:brussels china:beijing denmark:copenhagen egypt:cairo france:paris
        greece:athens ireland:dublin italy:rome japan:tokyo poland:warsaw portugal:lisbon russia:moscow spain:madrid""",
    "nationality": """africa:african america:american canada:canadian china:chinese england:english europe:european
        france:french germany:german india:indian japan:japanese scotland:scottish turkey:turkish""",
    "gender": """actor:actress boy:girl brother:sister duke:duchess father:mother he:she husband:wife king:queen
        lord:lady male:female man:woman son:daughter uncle:aunt""",
    "opposite": """before:after begin:end first:last high:low input:output inside:outside left:right long:short
        maximum:minimum open:close positive:negative read:write send:receive true:false upper:lower""",
    "plural": """argument:arguments character:characters child:children class:classes day:days entry:entries
        error:errors file:files item:items key:keys line:lines name:names number:numbers object:objects
        rule:rules value:values word:words year:years""",
    "third-person": """accept:accepts add:adds allow:allows become:becomes call:calls contain:contains create:creates
        give:gives make:makes provide:provides require:requires return:returns take:takes use:uses""",
    "past-participle": """add:added build:built call:called change:changed create:created define:defined find:found
        give:given pass:passed raise:raised remove:removed send:sent take:taken write:written""",
    "gerund": """add:adding call:calling create:creating find:finding make:making pass:passing read:reading
        run:running send:sending start:starting try:trying use:using wait:waiting write:writing""",
    "comparative": """big:bigger early:earlier easy:easier fast:faster good:better high:higher large:larger
        long:longer new:newer old:older short:shorter simple:simpler slow:slower small:smaller""",
    "adverb": """automatic:automatically complete:completely correct:correctly current:currently direct:directly
        exact:exactly explicit:explicitly immediate:immediately normal:normally previous:previously safe:safely""",
}


def builtin_sections() -> dict[str, list[list[str]]]:
    """Return the questions of each section."""
    return {
        name: [f"{one}:{other}".split(":") for one, other in itertools.permutations(pairs.split(), 2)]
        for name, pairs in _RELATIONS.items()
    }
