"""Generates the demo's corpus: synthetic Chinese-English pairs from a small grammar.

    demo_corpus.py FOLDER

It writes train.zh and train.en, and test.zh and test.en, whose sentences are not among those.
Chinese puts time and place before the verb and English after it, which the heat maps then show.
"""

import random
import sys
from pathlib import Path

Pair = tuple[str, str]

PAIRS = 6000
HELD_OUT = [
    ("我爱吃苹果", "I love to eat apples"),
    ("她昨天在公园读了一本书", "she read a book in the park yesterday"),
    ("老师不想喝咖啡", "the teacher does not want to drink coffee"),
    ("我们明天在学校唱歌", "we will sing songs at school tomorrow"),
    ("你喜欢在家看电影吗", "do you like to watch films at home?"),
]


def pairs(text: str) -> list[Pair]:
    """Reads 'chinese english, chinese english, ...'."""
    return [(entry.split()[0], entry.split(maxsplit=1)[1]) for entry in text.split(",")]


PLURAL_SUBJECTS = pairs("我 I, 你 you, 我们 we, 他们 they, 孩子们 the children")
SINGULAR_SUBJECTS = pairs("他 he, 她 she, 老师 the teacher, 医生 the doctor, 我的朋友 my friend")
ATTITUDES = pairs("爱 love, 喜欢 like, 想 want, 需要 need")
PLACES = pairs("在家 at home, 在学校 at school, 在公园 in the park, 在北京 in Beijing")
PAST = pairs("昨天 yesterday, 上周 last week, 去年 last year")
FUTURE = pairs("明天 tomorrow, 下周 next week, 明年 next year")
# A verb in Chinese, its English present and past, and its objects.
ACTIONS = [
    ("吃", "eat", "ate", pairs("苹果 apples, 米饭 rice, 面条 noodles, 鱼 fish, 面包 bread")),
    ("喝", "drink", "drank", pairs("茶 tea, 咖啡 coffee, 水 water, 牛奶 milk")),
    ("读", "read", "read", pairs("一本书 a book, 报纸 newspapers, 一封信 a letter")),
    ("买", "buy", "bought", pairs("苹果 apples, 一本书 a book, 花 flowers, 茶 tea, 鱼 fish")),
    ("看", "watch", "watched", pairs("电影 films, 电视 television")),
    ("写", "write", "wrote", pairs("一封信 a letter, 一本书 a book, 歌 songs")),
    ("唱", "sing", "sang", pairs("歌 songs")),
]


def sentence(chance: random.Random) -> Pair:
    """Draws one pair."""
    subject = chance.choice(PLURAL_SUBJECTS + SINGULAR_SUBJECTS)
    verb, present, past, things = chance.choice(ACTIONS)
    thing = chance.choice(things)
    place = chance.choice(PLACES) if chance.random() < 0.5 else ("", "")
    attitude = chance.choice(ATTITUDES)
    ending, do = ("s", "does") if subject in SINGULAR_SUBJECTS else ("", "do")
    action = f"{place[0]}{verb}{thing[0]}", f"{present} {thing[1]} {place[1]}".strip()

    form = chance.choice(["statement", "statement", "denial", "question", "past", "future"])
    if form == "past":
        time = chance.choice(PAST)
        chinese = f"{subject[0]}{time[0]}{place[0]}{verb}了{thing[0]}"
        english = f"{subject[1]} {past} {thing[1]} {place[1]} {time[1]}"
    elif form == "future":
        time = chance.choice(FUTURE)
        chinese = f"{subject[0]}{time[0]}{action[0]}"
        english = f"{subject[1]} will {action[1]} {time[1]}"
    elif form == "denial":
        chinese = f"{subject[0]}不{attitude[0]}{action[0]}"
        english = f"{subject[1]} {do} not {attitude[1]} to {action[1]}"
    elif form == "question":
        chinese = f"{subject[0]}{attitude[0]}{action[0]}吗"
        english = f"{do} {subject[1]} {attitude[1]} to {action[1]}?"
    else:
        chinese = f"{subject[0]}{attitude[0]}{action[0]}"
        english = f"{subject[1]} {attitude[1]}{ending} to {action[1]}"
    return chinese, " ".join(english.split())


def main() -> None:
    """Writes the four files."""
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    chance = random.Random(1)
    training: dict[Pair, None] = {}
    while len(training) < PAIRS:
        pair = sentence(chance)
        if pair not in HELD_OUT:
            training[pair] = None
    for name, part in ("train", list(training)), ("test", HELD_OUT):
        for side, language in enumerate(["zh", "en"]):
            text = "".join(pair[side] + "\n" for pair in part)
            (folder / f"{name}.{language}").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
