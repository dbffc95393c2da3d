"""The built-in analogy questions, each of which combines two word pairs of one relation. They are model-labelled."""

import itertools
from collections.abc import Sequence

NOTICE = (
    "The built-in questions are model-labelled, and their score is not comparable with published ones. For those, "
    "pass the Google set: https://github.com/tmikolov/word2vec/blob/master/questions-words.txt"
)

_ENGLISH = {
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
_CHINESE = {
    "capital": """中国:北京 日本:东京 法国:巴黎 英国:伦敦 美国:华盛顿 俄罗斯:莫斯科 意大利:罗马 泰国:曼谷 埃及:开罗
        伊拉克:巴格达 伊朗:德黑兰 印度:新德里 希腊:雅典 波兰:华沙""",
    "province": """广东:广州 江苏:南京 浙江:杭州 湖北:武汉 湖南:长沙 四川:成都 陕西:西安 山东:济南 辽宁:沈阳 河南:郑州
        云南:昆明 福建:福州 黑龙江:哈尔滨 河北:石家庄 西藏:拉萨""",
    "gender": """他:她 他们:她们 父亲:母亲 爸爸:妈妈 儿子:女儿 丈夫:妻子 哥哥:姐姐 弟弟:妹妹 爷爷:奶奶 男人:女人
        男孩:女孩 男子:女子 叔叔:阿姨""",
    "opposite": """大:小 高:低 多:少 长:短 好:坏 上升:下降 增加:减少 出口:进口 成功:失败 开始:结束 提高:降低 国内:国外
        上午:下午 南方:北方""",
}


def builtin_sections(words: Sequence[str] = ()) -> dict[str, list[list[str]]]:
    """Return the questions of each section, in Chinese if most of a model's commonest `words` are, or else English."""
    common = words[:1000]
    is_chinese = sum("\u4e00" <= word[0] <= "\u9fff" for word in common) > len(common) / 2
    return {
        name: [f"{one}:{other}".split(":") for one, other in itertools.permutations(pairs.split(), 2)]
        for name, pairs in (_CHINESE if is_chinese else _ENGLISH).items()
    }
