"""Saying that the folder does not have something, and where it was looked for, in the question's language."""

from oxcart.core.errors import ErrorCode, ToolError
from oxcart.core.text import count_of, is_chinese
from oxcart.files.workspace import Workspace, near_names, not_looked_in


def no_file(name: str, error: ToolError, workspace: Workspace, question: str) -> str:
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


def no_match(searched: int, question: str) -> str:
    if is_chinese(question):
        return f"搜索了文件夹里的 {searched} 个文件，没有找到相关内容。"
    return f"Not found: a search of the folder's {count_of(searched, 'file')} matched nothing."
