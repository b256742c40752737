"""The wordings by which a reply marks, denies or withholds an answer. Nearly all are English.

They are matched against plain text in lower case. One that ends in \\Z is searched for in the text before a mention.
Every repeat is bounded, so that no reply can make one slow.
"""

from __future__ import annotations

import re


def _cue(pattern: str) -> re.Pattern[str]:
    """Layout is ignored, and `~` stands for a space."""
    return re.compile(pattern.replace("~", r"\x20"), re.VERBOSE)


_HEDGE = r"""(?: (?:most~|more~|very~)?likely | probably | definitely | clearly | certainly | indeed | actually | still
    | therefore | thus | then | also | simply | just | only | exactly | approximately | approx\. | about | around
    | roughly | nearly | rather | quite | very | mostly | generally | overall | personally | ultimately | strongly
    | fully | completely | totally | wholeheartedly | absolutely | unequivocally | firmly | respectfully
    | now | again | initially | instead )"""
_IS = rf"""(?: is | 's | are | was | were | remains
    | (?:would|will|should|must|has~to|seems~to|appears~to)~(?:{_HEDGE}~)?be )"""
_I_WOULD = rf"""\bi(?:'d|'ll|'m|~am)?~
    (?: (?: would | will | must | shall | do | once | {_HEDGE}
        | (?:have|going|tend|inclined|choose|chosen|decided?|like|propose)~to )~ ){{0,5}}"""
_OPTION_WORD = r"(?: option | choice | letter | answer | alternative | statement )"
_SMALL_WORD = r"(?: the | an? | of | on | in | to | for | and | by | that | is | with | at | we | so )"

# What announces an answer

FINAL_MARK = _cue(rf"""
      \b(?: answer | verdict | final~(?:choice|decision|rating|score|grade|result|estimate|value)
          | (?:correct|right|best|better|closest|appropriate|accurate|likely)
            ~(?:option|choice|letter|response|one) )
        (?: ~(?:letter|option|choice) )? (?: ~?\([^()\n]{{1,40}}\) )?
        (?: (?: ~(?:to|for|among|from|here|in|based|that|of)\b [^.:\n]{{0,80}}? | ,~[^,.:\n]{{1,80}},
            )? ,?~{_IS}\b
          | "?~?[:=] | ~-~ | ~?— | ~?\n )
    | \bto~answer~(?:the|your)~question, | \bthe~closest~is\b
    | \\boxed~?\{{ | <answer> | <\|begin_of_box\|> | (?<![^\n])\#{{4}}(?=~[-$]?[0-9][0-9,.]{{0,30}}\Z) | \[\[
    | (?:答案|选项)(?:是|为|為|:) | (?:故|所以)选 | 정답은 | 答えは
    | \b(?:antwort|respuesta|réponse|resposta|risposta)~?(?::|ist\b|est?\b|[éè])
""")
STATEMENT = _cue(rf"""
      {_I_WOULD} (?: choose | select | pick | go(?:ing)?~(?:with|for) | opt~for | vote(?:~for)?
          | (?:answer|respond)~with(?:~(?:the|a)~(?:label|rating~of))? | answer | respond | say | guess | estimate
          | offer | prefer | suggest | recommend | lean(?:ing)?(?:~towards?)? | stick(?:ing)?~(?:with|to)
          | stand~by(?:~my~(?:\w{{1,9}}~)?\w{{1,9}}~of)? | play(?:~the)?
          | (?:chang|switch|revis|updat)(?:e|ing)?~(?:(?:it|my~\w{{1,9}})~)?to
          | (?:rate|give|score|grade|put|classify|label)~(?:it|this|that|the|my|myself|them|him|her)
            (?:~[a-z']{{1,20}}){{0,4}}? (?:~"[^"\n]{{10,200}}")? (?=~["(]?[0-9]|~an?~|~as~|~at~|:)
            (?:~(?:as|at))? (?:~an?(?=~\S))? (?:~(?:rating|score|grade)~of)? )\b
    | \bmy~(?:\w{{1,12}}~)?
        (?:choice|pick|selection|decision|rating|score|estimate|guess|vote|opinion|response|offer|move)
        (?:~(?:on|for|of)~[^.:\n]{{1,60}}?)? (?:~{_IS}\b|:)
    | (?<![^\n]) [-\#>*~]{{0,5}} (?:overall~)?
        (?:rating|score|grade|choice|decision|estimate|result|label|option|conclusion|response|classification|action)
        (?:~?\([^()\n]{{1,40}}\))? :
    | (?<![^\n]) [-\#>*~]{{0,5}} (?:overall|winner|move):
    | ["<] (?:rating|score|grade|choice|decision|verdict) (?:"~?:|>)
    | 我选择? | 选项
""")
AFTER_MARK = _cue(rf"""
    (?: [\s:,"'(\[{{}}<≈\x7e→✅✔👉\ufe0f] | >~ | -~ | \.\.\. | {_HEDGE}\b | (?:the~)?{_OPTION_WORD}\b
      | number\b | an?~(?=[0-9]) | to~(?=[a-z]{{2}}) | \\boxed | (?:that~)?it(?:~is|'s)\b | as~follows
      | [a-z0-9][.)\]]~ | [a-z∠]{{1,4}}~?= | \\approx | equal~to ){{0,16}}
""")
IS_CORRECT = _cue(rf"""
    [)"'\]]? (?:~\([^()\n]{{1,40}}\))? ~(?:{_IS}|seems|appears|looks)~(?:{_HEDGE}~)? (?:the~|my~)?
    (?: correct | right(?=[.,!\n]|~(?:answer|one|choice|option)) | answer | best(?=[.,!\n]|~(?:answer|choice|option))
      | (?:most|more)~(?:likely|plausible|accurate|appropriate) )\b
""")
IS_BETTER = _cue(rf"""
    [)"'\]]? (?:'s~(?:answer|response))? ~(?:is|provides|gives)~(?:(?:{_HEDGE}|slightly|significantly|much)~)?
    (?: (?:better|superior|preferable) (?=[.!\n]|,(?!~but)|~(?:than|to|as|because|since|overall)\b)
      | the~(?:better|winner)\b )
""")
SPEAKER_DOES = _cue(rf"""{_I_WOULD} (?<!\bam~)(?<!'m~) ["'\[]?\Z""")
SPEAKER_THEN = _cue(rf",~(?:then~)?{_I_WOULD}")
SPEAKER_PAYS = _cue(rf"""
    {_I_WOULD}
    (?: give | offer | return | send | invest | contribute | donate | transfer | bid | pay | propose | accept | keep )
    (?:~(?!divid|split)[a-z]{{1,12}}){{0,4}} ~\[?\Z
""")
WHOLE_SUM = _cue(r"\b(?:of|from)~(?:the|my|our)~(?:(?:total|initial|original)~(?:\w{1,12}~)?(?:of~)?)?\Z")
CONCLUSION = _cue(r"""
    \W{0,5} (?: so | therefore | thus | hence | overall | in~(?:total|all|conclusion|summary) | consequently
      | (?:this|that|which)~(?:means|gives|leaves|makes) | as~a~result )\b
""")
TOTAL = _cue(r"\b(?: total | final | altogether | in~all )\b")

# What undoes an announcement

NO_ANSWER_FOLLOWS = _cue(r"""
    \W{0,5} (?:it~(?:is~)?)?
    (?: not | none | neither | unknown | unclear | undefined | n/a | either | both | depend\w{0,3} | impossible
      | less~clear )\b
""")
OTHER_ANSWER_FOLLOWS = _cue(r""":? ~? (?: " | \.?\Z | (?:\w{3,9}[~-])? (?: hundred | thousand | \w{3,5}ty )\b )""")
THE_ANSWER_IS = _cue(r"\bthe~(?:final~|correct~)?answer\b[^.\n]{0,40}~(?:is|be)\Z")
CORRECTION = _cue(
    r"\b(?: wait | actually | on~(?:second~thoughts?|reflection) | correction | i~(?:was~wrong|meant?) )\b"
)
CONTRAST = _cue(r"\b(?: but | however | that~was~(?:wrong|incorrect|a~mistake) )\b")
STILL_TO_DO = _cue(r"\b(?: (?:need|have|want)s?~to | now,?~(?:we|let) | next | let's | we~can )\b | \?")
UNSOLVED = _cue(r"(?: \b[0-9]{0,9}[xyz]%?~[-+]~[^=]{1,60} | (?:[-+]~|\b[0-9]{1,9})[xyz]~? ) =~?\Z")
AND = _cue(r"\b(?:and|while|but)\b")
CONCLUDES_AGAIN = _cue(r"[.\n]\s{0,3}(?: therefore | thus | hence )\b")
BROKEN_OFF = _cue(rf"[a-z0-9]~(?!a\Z){_SMALL_WORD}\Z | [=,/+×]\Z")

# Replies without an answer

_KNOW = r"""(?: answer | determin | provid | say | tell | know | choos | select | pick | giv | calculat | comput | solv
    | count | find | identif | assess | rat[ei] | grad[ei] | judg | decid | estimat | predict | express | offer | mak
    | tak | help | assist | compl | fulfil | respond | see | view | access | conclud | confirm | infer | verif | evaluat
    | compar | ascertain | deriv | deduc | proceed | shar | form | comment | be~(?:sure|certain) )"""
CANNOT_ANSWER = _cue(rf"""
      \b(?: (?:i|we|one|you|nobody)(?:'m|~am|~are)?~(?:\w{{1,12}}~)?
            (?: cannot | can't | can~not | couldn't | could~not | won't | will~not | unable~to | not~able~to )
          | (?:impossible|not~possible|no~way|difficult|hard|not~appropriate|inappropriate)~(?:for~me~)?to
          | nobody~(?:can|could) | unable~to | (?:decline|refuse|prefer~not)~to | rather~not )
        ~(?:\w{{1,12}}ly~)? {_KNOW}
    | \b(?:cannot|can't|can~not|could~not)~be~(?:\w{{1,12}}ly~)?{_KNOW}
    | \b(?:i|we)~(?:don't|do~not)
        ~(?: know | understand | have~(?:\w{{1,12}}~){{0,2}}(?:access|ability|information|data|context) )
    | (?:\bnot|n't)~(?:have|hold|possess|form)~(?:\w{{1,12}}~){{0,2}}(?:opinion|belief|feeling|preference|view)s?\b
    | \bis~(?:a~personal~(?:decision|choice|matter)|up~to~you|yours)\b
    | \bi(?:'m|~am)~(?:not~sure|unsure|not~certain|sorry) | \bno~(?:idea|opinion|comment|(?:\w{{1,12}}~)?answer)\b
    | \b(?: insufficient | (?:not|n't)~(?:\w{{1,12}}~)?(?:enough|sufficient) | more | additional | no | missing )
        ~(?:\w{{1,12}}~)?(?:information|context|data|details)\b
    | \b(?:question|problem|text|image|information|data|prompt)(?:~\w{{1,12}}){{0,2}}~(?:does~not|doesn't|do~not)
        ~(?:provide|contain|include|specify|give|show|mention)
    | \b(?:not|n't)~(?:been~)?
        (?: provided | specified | given | known | listed | an~option | among~the
          | (?:one~of|in)~the~(?:\w{{1,12}}~)?(?:options|choices) )\b
    | \bnone~of~the~(?:\w{{1,12}}~)?(?:options|choices|answers)
    | \b(?:is|are|seems)~(?:unclear|unknown|incomplete|missing)\b
    | \b(?:please|could~you|can~you)~(?:please~)?(?:provide|clarify|specify|share|upload)
    | (?<!though~)\b(?:it|answer|that|this)~(?:would~|will~|really~)?depends?\b
    | \bwithout~(?:the|an?|any|more|seeing|knowing)~(?:\w{{1,12}}~)?
        (?:image|figure|picture|diagram|graph|chart|table|list)
    | \b(?:mistake|error|typo)~in~the~(?:question|problem|options|choices)
    | 无法 | 不能确定 | 不在选项 | 都不正确
""")

# Mentions that are no answer

NEGATION = _cue(r"\b(?: not | never | neither | nor | cannot | hardly | against )\b | n't")
NEGATED = _cue(r"""
    (?: \b(?: not | never | neither | nor | cannot | hardly | rather~than | instead~of | except | unlike | against
            | (?:avoid|reject|refus|declin|eliminat|exclud)\w{0,3} | rul\w{1,3}~out | no~longer ) | n't )
    (?: ~(?:think|believe|say|sure|feel|mean)\b [^,.;:\n]{0,50} | (?:~(?!is\b|are\b|but\b|so\b)[a-z']{1,15}){0,3}~ )
    ["'(\[]? \Z
""")
DISOWNED = _cue(r"""
    (?: (?:\bnot|n't)~(?:think|believe|say|sure)\b (?:(?!~(?:so|but)~)[^,.;:\n]){0,50}
      | \b(?: (?:tempting|tempted|wrong)~to | at~first(?:~glance,?)? | (?:see|understand)~why | no~longer
          | i~(?:\w{1,9}ly~)?(?:said|thought) )\b [^,.;:\n]{0,30}
      | \b(?: wrong | incorrect | common | tempting | intuitive | another~possible )~answer~is~
      | \b(?: previous | earlier | original | initial | first | your )~(?:answer|response|choice)~was~
    ) (?:option~)? ["'(\[]? \Z
""")
OWNED_BY_ANOTHER = _cue(r"""(?:\byour|[a-z]'s)~answer~(?:is|was|would~be)~(?:option~)?["'(\[]?\Z""")
DISMISSED = _cue(rf"""
    (?: [)"'\]] | ," )? (?: ,~"[^"\n]{{1,60}}" | (?:,~[^,.\n]{{1,40}})?, )?
    (?: ~(?: {_IS}~(?:{_HEDGE}~)?(?:not|wrong|incorrect|false|unlikely|too|out|ruled~out|a~mistake)
           | isn't | can(?:not|'t)~be | can~be~(?:eliminated|ruled) | fails | does(?:~not|n't) )\b
      | \? )
""")
DISCUSSED = _cue(r", | ~(?: is | may | might | could | would | suggests | implies | says | means | has )\b")
COMPARED = _cue(r"""
    (?: \b(?: than(?:~or~equal~to)? | over | under | above | below | at~(?:least|most) | up~to | exceeds? | beyond
            | before | after | within )~(?:option~)? | [<>≤≥≠]=?~? | \\[lg]eq?~? ) \Z
""")
OR_MORE = _cue(r"%?~or~(?:more|less|fewer|higher|lower|above|below)\b")
# An option's word in passing: conceded, merely possible, another player's move, or a part of a set phrase.
PASSING_BEFORE = _cue(r"""
    (?: \b(?:while|although|though)~(?:i|it)\b [^,.;\n]{0,30} | \b(?:remain|stay|(?:may|might|could)~be)~
      | \b(?: opponent | other~player | partner | them~to | they(?:'ll|~will|~may|~might) )
        (?:~(?!(?:i|and|so|is)\b)[a-z]{1,12}){0,3}~
    ) ["'\[]? \Z
""")
PASSING_AFTER = _cue(r"""
    ~to~(?:say|assume)\b | ~that\b (?: [^.\n]{0,99},~but\b | ~(?:this|it)~is~a~(?:complex|difficult|sensitive) )
""")
CONDITION = _cue(r"""
    \b(?: if(?!~(?:i~(?:had|have|must|were|am~playing)|forced|pressed
            |(?:we|you)~(?:insist|add|subtract|multiply|divide|take|count|round|plug|substitute|use|look|assume|let)))
        | unless | whether | suppose | for~(?:example|instance) | e\.g )\b
""")
PROVISO = _cue(r"""
    [^,;]{0,60}(?:,~\w{1,15},)?(?<!that)(?<!even)~(?:if|unless)\b
    | \w\)?~(?:may|might|could)~(?!be~(?:the~)?(?:answer|correct|right))
""")
ATTRIBUTED = _cue(r"""
    \b(?: you | some | many | others | people | they | critics )~(?!who)(?:\w{1,12}~){0,2}
    (?: said | says? | think | argue | believe | chose | suggest(?:ed)? | claim )\b
    | \b(?: hint | key | user | student | teacher | professor | expert | friend )~(?:\w{1,12}~)?
      (?: says | said | thinks | believes | suggests | claims | indicates )\b
""")
# What joins two answers of which neither is chosen, or two parts of one quantity.
ALTERNATIVE = _cue(rf"""
      (?: [)"'\]}}%]{{0,2}} (?:,|~?[/&]|~-) | [^.\n]{{0,40}}?\b(?:or|and)(?:~(?:maybe|possibly|perhaps|{_HEDGE}))?
        | [)%]?~(?:to|through) )
      ~?(?:{_OPTION_WORD}~|\\boxed\{{)?["'(\[]?
    | ~[a-z]{{1,8}}~(?=[0-9])
    | \W{{1,9}}or\W{{1,9}}
""")
IN_PART = _cue(r"\b(?:partly|partially|somewhat|slightly|half|sort~of|kind~of)~\Z")
IN_PART_AFTER = _cue(r"[^,.\n]{0,30}~(?:in~part|to~(?:some|an?|a~certain)~(?:extent|degree|point))\b")
# The article, the pronoun, and "no" as in "no doubt". It is matched against the text in its own case.
ORDINARY_WORD = _cue(r"""
    (?: [AaIi] | [Nn]o )
    ~(?! (?: and | as | because | but | for | given | here | is | nor | or | over | seems | since | than | this
           | through | to | vs | with )\b )
    (?: [a-z0-9"'$] | (?<=a~)[A-Z] )
""")
RUNS_ON = _cue(r"""
    \)?~(?! (?: because | since | as | but | given | which | and | or | for | with | based | here | this | again | now
              | in | over | instead | card )\b )[a-z]
""")
NUMBER_WORD = _cue(r"(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,5}teen|twenty|\d+)\b")
LIST_ITEM = _cue(r"(?<![^\n])[-\#>*•~]{0,5}(?:option~|choice~|step~)?\(?(?P<label>[a-z]|[0-9]{1,2})(?:[.):]~|[.)]?\Z)")
ANNOUNCEMENT = _cue(rf"""
    (?: \b(?:my|final|correct)~(?:\w{{1,9}}~)?(?:answer|opinion|rating|score|choice) | \b{_IS}
      | (?<![^\n])[\#~]{{0,5}}(?:answer|rating|score) | {_I_WOULD}\w{{1,9}}(?:~with)? ) :? \s{{1,3}} \Z
""")
SECOND_IN_A_ROW = _cue(r"~\(b\)~(?!(?:is|are|and|or|was|would|does)\b) | ;~b:~")
FIRST_PART = _cue(r"\(a\)(?:~\S{1,20}){5}")
FORMULA_GOES_ON = _cue(r"(?<=\})(?:~?\\(?:pi|sqrt|frac)|~[-+]~[0-9\\])")
OPERATOR = _cue(r"~?(?:\\cdot|\\times|[*×])")
FIRST_STEP = _cue(r"(?<=\n)1[.)](?:(?:~\S{1,20}){5}|~[^:\n]{1,40}:~)")
RUNNING_TEXT = _cue(r"\.(?:~\S{1,20}){5}")
QUOTATION = _cue(r'"[^"]{1,300}"')

# What stands before a mention that is put forward

OPENING = _cue(rf"""
    (?: [-\#>*•"'(\[~\x7e≈] | (?:{_HEDGE}|well|hmm|sure|okay|ok|option|it's|it~is)[,.!]?~ ){{0,6}}
""")
LINE_START = _cue(r"""\n [-\#>*•~]{0,5} (?:(?:option|choice)~|[(\[]?[a-z0-9][.)\]]~)? ["'(\[]? \Z""")
LABEL_WORD = _cue(rf"""\b{_OPTION_WORD}:?~["'(\[]?\Z""")
LABEL_BRACKET = _cue(r"(?:(?<![a-z0-9])\(|\n|[.:,]~|\b(?:is|be|or)~)\Z")
AFTER_LABEL = _cue(r"(?:\n|~)[(\[]?[a-z0-9][.)\]]~\Z")
AFTER_PAUSE = _cue(rf"""(?:\n|[.,;:!?—)\]-]~?|\b(?:so|but|say|{_HEDGE})~)["'(\[]?\Z""")
LINK = _cue(rf"""(?:\n|[.:!?]~?|(?:\b(?:{_IS}|so|say|think|choose|chose|pick|select|{_HEDGE})),?~)["'(\[]?\Z""")
ASSERTED = _cue(rf"""
    (?: (?:\b{_IS}|\bseems|\bas)~(?:{_HEDGE}~)?(?:an?~|the~)? | {_I_WOULD}(?:choose~to~)? | \b(?:should|to|let's)~ )\Z
""")
PREDICATE = _cue(rf"""\b(?: {_IS} | get | gives(?:~us)? )(?::\s{{0,3}}|~)(?:{_HEDGE}~)?(?:option~)?\(?\Z""")

BRACKET = _cue(r"(?<![a-z0-9\]])\[\Z")
OR_BEFORE = _cue(r"\bor\W{1,9}\Z")
CITING = _cue(r"(?: [a-z]{2}(?<!\bis)(?<!\bbe)(?<!\bof)(?<!therefore)(?<!answer) | [0-9.,%)\]] )~?\[\Z")
ARRIVED_AT = _cue(rf"""\b(?: {_IS} | it's | so | get | gives | costs | it~to ),?~(?:{_HEDGE}~)?(?:option~)?\(?\Z""")
CLAUSE_START = _cue(r"[.;\n]~?\Z")

# What stands after it

BRACKET_END = _cue(r"[%$]?\](?![(\[]|\W{1,9}or\b)")
BOX_END = _cue(r"""(?: [%°] | \^\{?\\circ | ~?[a-z][a-z~./]{0,30}(?:\}?\^\{?[23])? | [~.)] ){0,3} \}""")
STANDS_ALONE = _cue(r"""[%)"'\]]{0,2} (?: ~\([^()\n]{1,30}\) | ~-(?:~[a-z]{2,12}){1,3} )? ~?[.!\n]""")
LINE_END = _cue(r"""[%°)"'\]}.!]{0,4}~?\n""")
SENTENCE_ENDS = _cue(r"""[)"'\]}]{0,3}~?(?:[.!]\s|\n)""")
PAUSE = _cue(r"""
    [%°)"'\]}]{0,3} (?: [.,;:!](?![0-9]) | ~?[\n—(] | ~-~ | ~(?:because|since|as|but|given)\b | ~(?:it|i)\b )
""")
UNIT = _cue(r"(?:~?[a-z°%²³/]{1,15}){0,2}?(?=[.,;!\n]|~because)")
LAST_WORDS = _cue(r"""[^\n,;=]{0,80}?[.!](?:\s|\Z)|(?:~?[^\s,;0-9=+*/-]{1,15})?~?\n""")
LAST_WORD = _cue(r"[%°]?(?:~?[^\s,;.]{1,15})?[.!]?\n")
NO_MORE_NUMBERS = _cue(r"[^0-9\n]{0,30}?(?:[.!](?![0-9])|\n)")
FULL_STOP = _cue(r"""[.!]["')\]}]{0,3}\Z""")
BARE_ENDING = _cue(rf"""[%°)\]}}"']{{0,3}} (?: ~?(?!{_SMALL_WORD}\Z)[^\s,]{{1,15}}(?<![/+×=]) )?""")
