"""What Oxcart itself says in an answer, in the question's language. Another language is another column."""

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.events import RunResult
from oxcart.core.text import is_chinese, sentences_in
from oxcart.files.workspace import Workspace, near_names, not_looked_in

Text = tuple[str, str]

NOT_FOUND = ("I could not find that in the files.", "文件里没有找到答案。")
_NOT_FOUND_STARTS = ("I could not find", "文件里没有找到")
GENERAL = ("I could not find that in the files. From general knowledge: {}", "文件里没有找到答案。据常识：{}")
RESULT = ("Result", "结果")
LABELLED = ("{}: {}", "{}：{}")
NO_ROWS = ("No rows match.", "没有符合条件的行。")
MORE_ROWS = ("The first {} of {} rows.", "共 {1} 行，以上是前 {0} 行。")
OTHERWISE = ("But if {} in {} means {}:", "但如果 {1} 里的 {0} 指的是 {2}：")
TIED = ("a tie", "并列")
SAVED = ("Saved as {}.", "已保存为 {}。")
FAILED = ("I could not work that out. {}", "没有算出结果。{}")

# Doubts
UNBACKED = ("No file or tool backs {}.", "{} 没有文件或工具依据。")
UNBACKED_IN_FILE = (
    "No file or tool backs {}, which the model wrote into {}.",
    "模型写入 {1} 的 {0} 没有文件或工具依据。",
)
NOT_READ = ("The answer's words are not in what was read from the files.", "回答里的话不在读到的文件内容里。")
NO_SUCH_NAME = ("Nothing that was read has {}.", "读到的内容里没有 {}。")
OFF_THE_SUBJECT = (
    "The passage that is cited has few of the question's words, so it may be about something else.",
    "引用的段落里几乎没有问题中的词，说的可能是别的事。",
)
NOT_WRITTEN = ("{} was neither found nor written.", "{} 既没有找到，也没有写出。")
NOT_CALLED = ("The answer has a call of {}, which was not made.", "回答里写了对 {} 的调用，但并没有执行。")
CALL_FAILED = ("The last call failed: {}", "最后一次调用失败：{}")
RETYPED = (
    "The model typed the saved file itself, so data of {} may be missing or changed.",
    "保存的文件是模型自己写的，{} 的数据可能有遗漏或改动。",
)
UNSURE = ("The model was unsure of what it wrote.", "模型对自己写的内容把握不大。")
EMPTY = ("The result is empty.", "结果为空。")
RETRIED = ("It took more than one attempt.", "试了不止一次。")
UNUSED_NUMBER = ("The question's {} was not used.", "问题里的 {} 没有用到。")
UNUSED_VALUE = (
    "The question has {}, a value that the query does not use.",
    "问题提到了 {}，查询却没有用到。",
)
UNASKED_VALUE = ("The query uses {}, which the question does not mention.", "查询用了 {}，问题里却没有提到。")
EXTRA_FIGURE = (
    "Nobody asked for {}, which the model works out from {}.",
    "问题没有要求 {}，它是模型按 {} 算的。",
)
NO_SUCH_VALUE = ("The query compares with a value that no cell has.", "查询比较的值在表里不存在。")
FIRST_WORD = (
    "The query takes the question's first word for the value {}.",
    "查询把问题的第一个词当成了值 {}。",
)
AS_TEXT = (
    "The query orders figures that are text, and so letter by letter.",
    "查询比较的数字是文本，只能逐字比较。",
)
NOT_GROUPED = (
    "These are single rows, some of them with the same {}. Totals may have been meant.",
    "这些是单独的行，其中有的 {} 相同。问的可能是合计。",
)
COPIES = (
    "Some of the files share rows, which are counted once for each.",
    "有些文件里有相同的行，每个文件里的都算了一次。",
)
TWO_READINGS = (
    "{} can be read in two ways, and the file does not tell which.",
    "{} 有两种读法，从文件里看不出是哪一种。",
)
GUESSED = ("The model guessed values for {}: {}.", "调用 {} 时，这些值是模型猜的：{}。")
MANY_TIED = ("Many rows tie, and this is only one of them.", "有很多行并列，这只是其中一行。")
FILES_LEFT_OUT = (
    "The query leaves out {} files with the same columns, such as {}.",
    "查询漏掉了 {} 个列相同的文件，例如 {}。",
)


def say(message: Text, question: str, *values: object) -> str:
    return message[is_chinese(question)].format(*values)


def is_not_found(answer: str) -> bool:
    """A model may end the sentence in its own way."""
    return len(sentences_in(answer)) == 1 and answer.startswith(_NOT_FOUND_STARTS)


def says_not_found(result: RunResult) -> bool:
    return result.basis == "not found" or result.answer.startswith(NOT_FOUND)


def no_file(name: str, error: ToolError, workspace: Workspace, question: str) -> str:
    """With where it was looked for."""
    if error.code != ErrorCode.NOT_FOUND:
        return str(error)
    folder, listing = workspace.root.name or workspace.root, workspace.listing()
    gaps = not_looked_in(listing)
    if not is_chinese(question.replace(name, "")):
        return f"{error} Looked in the folder {folder}{'' if gaps else ' and its subfolders'}."
    near = near_names(name, listing.searched + listing.ignored)
    advice = f"名字相近的有：{'、'.join(near)}。" if near else ""
    if gaps:
        return f"在文件夹 {folder} 里没有找到 {name}。{advice}{gaps}"
    return f"{name} 不存在。{advice}已查找文件夹 {folder} 及其子文件夹。"
