// What the server says, in Chinese. `{}` stands for the next value, and `{0}` for the first.
// A phrase without a full stop is a label if it starts with a capital, and otherwise part of a sentence.

export default {
  // Progress
  "Checking {}": "正在校验 {}",
  "Converting to {}": "正在转换为 {}",
  "Downloading {}": "正在下载 {}",
  "Indexing by meaning": "正在建立语义索引",
  "Indexing memory": "正在为记忆建立索引",
  "Indexing the folder": "正在为文件夹建立索引",
  "Joining the points": "正在合并要点",
  "Loading {}": "正在加载 {}",
  "Looking through the folder": "正在查找文件夹",
  "Looking up {} on {}": "正在查找 {}（{}）",
  "Reading": "正在读取",
  "Reading files": "正在读取文件",
  "Reading sections": "正在逐节阅读",
  "Reading the instructions (once)": "正在读取指令（仅首次）",
  "Running": "运行中",
  "Waiting for another process that is fetching {}": "另一个进程正在下载 {}，等待中",
  "Waiting for the model": "正在等待模型",
  "Waiting for the server to load its model": "正在等待模型服务加载模型",
  "Waiting its turn": "正在排队",

  // The server's refusals
  "A run is still going on, and may be reading it.": "有运行还没结束，可能正在读取它。",
  "A run is still going on.": "有运行还没结束。",
  "Another server of this folder is running this batch.": "这个文件夹的另一个服务正在运行这批任务。",
  "Ask again.": "请重新提问。",
  "Choose at least one file, and name at least one field.": "请至少选择一个文件，并填写一个字段。",
  "Item {} of {} is too long. The most is {} characters.": "{1} 的第 {0} 项太长，最多 {2} 个字符。",
  "Item {} of {} must be {}.": "{1} 的第 {0} 项必须是{2}。",
  "No file was uploaded as {}.": "没有上传过 {}。",
  "Stop it first.": "请先停止它。",
  "That call no longer waits for approval.": "这个调用已经不在等待批准了。",
  "That step gave no table.": "这一步没有产生表格。",
  "The conversation has gone on since, so this was not run.": "对话已经继续，所以没有执行。",
  "The files have changed since this answer, so its rows are gone.":
    "文件在这次回答之后改动过，当时的行已经无法取得。",
  "The journal of run {} is damaged, or from a newer Oxcart.":
    "运行 {} 的记录已损坏，或来自更新版本的 Oxcart。",
  "The prompt is empty. Ask a question.": "问题是空的，请输入问题。",
  "The request is over the limit of {}. Put the file in the folder.":
    "请求超过了 {} 的上限。请把文件放进文件夹。",
  "The server is stopping.": "服务正在停止。",
  "The server was started with --no-memory.": "服务启动时用了 --no-memory。",
  "The whole table can be had only in the folder that it is from.":
    "只有在它所属的文件夹里才能下载完整的表格。",
  "There is no batch {}.": "没有批量任务 {}。",
  "There is no conversation {}.": "没有对话 {}。",
  "There is no memory {}.": "没有记忆 {}。",
  "There is no run {}.": "没有运行记录 {}。",
  "There is no such cell.": "没有这个单元格。",
  "There is no tool {}.": "没有工具 {}。",
  "This batch has nothing left to do.": "这批任务已经全部完成。",
  "This batch is still going on.": "这批任务还在运行。",
  "This conversation has a run going on. Wait for it, or stop it.":
    "这段对话还有运行没结束。请等待，或停止它。",
  "This memory has changed since it was opened. Copy your text, and open it again.":
    "这条记忆在打开之后改动过。请复制你的文字，再重新打开。",
  "This run belongs to a batch or another program. Stop it there.":
    "这次运行属于批量任务或另一个程序，请在那里停止。",
  "This run belongs to a batch. Resume the batch.": "这次运行属于批量任务，请继续那批任务。",
  "This run had the tool {}. Switch that on, or ask again.": "这次运行用到了工具 {}。请启用它，或重新提问。",
  "This run is going on already.": "这次运行已经在进行了。",
  "This run is of another folder. Use `oxcart resume {}`.":
    "这次运行属于另一个文件夹。请使用 `oxcart resume {}`。",
  "Wait for that, or stop it.": "请等待，或停止它。",
  "a list": "列表",
  "a number": "数字",
  "a text": "文字",
  "a whole number": "整数",
  "{} batches are unfinished already. Wait for one, or stop it.":
    "已有 {} 批任务未完成。请等待，或停止其中一批。",
  "{} cannot have that value. Give another.": "{} 不能取这个值，请换一个。",
  "{} has been removed.": "{} 已被移除。",
  "{} has too many items. The most is {}.": "{} 的项数太多，最多 {} 项。",
  "{} is empty. Fill it in.": "{} 是空的，请填写。",
  "{} is no longer there. It was moved or deleted.": "{} 已经不在了，可能被移动或删除。",
  "{} is not clearly one date. Write it as in 2025-03-01.":
    "无法确定 {} 是哪个日期。请写成 2025-03-01 的形式。",
  "{} is not clearly one number. Write it as in 1234.5.": "无法确定 {} 是哪个数。请写成 1234.5 的形式。",
  "{} is not known here. Leave it out.": "无法识别 {}，请去掉它。",
  "{} is the name of a hidden file, or a path. Rename the file.": "{} 是隐藏文件的名字或路径。请给文件改名。",
  "{} is the name of a key file. Start with --hidden-files to allow that.":
    "{} 是密钥文件的名字。如需允许，请用 --hidden-files 启动。",
  "{} is too large. The most is {}.": "{} 太大，最大为 {}。",
  "{} is too long. The most is {} characters.": "{} 太长，最多 {} 个字符。",
  "{} is too short. The least is {}.": "{} 太短，最少为 {}。",
  "{} is too small. The least is {}.": "{} 太小，最小为 {}。",
  "{} must be {}.": "{} 必须是{}。",
  "{} questions are waiting already. Try again shortly.": "已有 {} 个问题在排队，请稍后再试。",

  // Runs
  "A call waits for approval. Resume the run with a yes or a no.": "有调用在等待批准。请批准或拒绝后继续。",
  "A long result of {} was shown to the model only in part.": "{} 的结果很长，模型只看到了一部分。",
  "Memory was only read: nothing in it was forgotten or replaced.": "只读取了记忆，没有删除或替换任何内容。",
  "No summary could be made: {}.": "无法生成摘要：{}。",
  "Nobody is there to approve it.": "没有人可以批准它。",
  "Only the first {} of the named files are shown.": "只显示了所提文件中的前 {} 个。",
  "Only the start of {} is shown.": "只显示了 {} 的开头。",
  "Run {} is still going on. Wait for it to end.": "运行 {} 还没结束，请等待。",
  "The answer does not fit the output type. Simplify the type, or change models.":
    "回答不符合输出类型。请简化类型，或更换模型。",
  "The answer reached the limit for one reply and is cut off. Ask for less at once.":
    "回答达到了单次回复的上限，已被截断。请一次少问一些。",
  "The model kept repeating its calls. Reword the question, or change models.":
    "模型不断重复调用。请换个问法，或更换模型。",
  "The model's replies could not be read. Reword the question, or change models.":
    "模型的回复无法解析。请换个问法，或更换模型。",
  "The run was cancelled.": "运行已停止。",
  "The step limit was reached, so the answer may be incomplete. Raise --max-steps.":
    "已达到步数上限，回答可能不完整。请调高步数上限。",
  "The user refused this call, so it was not run.": "用户拒绝了这个调用，所以没有执行。",
  "This call was interrupted; whether it took effect is unknown.": "这个调用被中断，不知道是否已经生效。",
  "There is no system prompt {}. Give a text, or one of {}.":
    "没有系统提示词 {}。请输入一段文字，或从这些里选择：{}。",
  "Unknown style {}. Choose among {}.": "没有工作方式 {}。可选：{}。",
  "{} changed during this run, so what was read may be out of date or incomplete.":
    "{} 在运行期间改动过，读到的内容可能过时或不完整。",
  "{} changed since the last reading, so earlier answers may be out of date.":
    "{} 在上次读取后改动过，之前的回答可能已经过时。",
  "{} gave no result in {} s. It may have taken effect.": "{} 在 {} 秒内没有返回结果，但可能已经生效。",
  "{} had already begun, and may still take effect.": "{} 已经开始执行，仍可能生效。",
  "{} was not found.": "没有找到 {}。",
  "{} was stopped at the memory limit of {}.": "{} 达到 {} 的内存上限，已停止。",
  "{} was stopped at the time limit of {} s.": "{} 达到 {} 秒的时间上限，已停止。",
  "{} crashed its process.": "{} 导致进程崩溃。",
  "Cannot write to {}: {}. Point {} elsewhere.": "无法写入 {}：{}。请把 {} 指向别处。",
  "The disk that holds {} is full. Free some space, or point {} elsewhere.":
    "{} 所在的磁盘已满。请清理空间，或把 {} 指向别处。",
  "{} was written by a newer Oxcart. Upgrade to open it.": "{} 是更新版本的 Oxcart 写的，请升级后再打开。",

  // Models
  "An error came from {}: {}.": "{}返回了错误：{}。",
  "Check that it is a chat model that fits in memory, or choose another with --model.":
    "请确认它是内存装得下的对话模型，或另选一个。",
  "Check the model's name, and that the URL ends in /v1.": "请检查模型名称，并确认地址以 /v1 结尾。",
  "Cannot get {} from {} at {} ({}). Check the network, or give --model a .gguf file.":
    "无法从 {1}（{2}）获取 {0}（{3}）。请检查网络，或指定一个 .gguf 文件。",
  "Fetching {} ({}) from {} into {}.": "正在从 {2} 下载 {0}（{1}）到 {3}。",
  "Name one of the models of {} with --model.": "请从{}的模型中指定一个。",
  "It has: {}.": "它有：{}。",
  "No reply from {} ({}). Check that it is running.": "{}没有响应（{}）。请确认它正在运行。",
  "Not enough disk space for {}: it needs {} in {}, where {} is free. Free some, or point OXCART_MODELS elsewhere.":
    "磁盘空间不够存放 {0}：需要 {1}，而 {2} 只剩 {3}。请清理空间，或把 OXCART_MODELS 指向别处。",
  "Nothing came from {} for {} s. Raise --timeout if it is slow.":
    "{}已有 {} 秒没有输出。如果它很慢，请调高 --timeout。",
  "Set OXCART_API_KEY.": "请设置 OXCART_API_KEY。",
  "The engine stopped unexpectedly, most likely for lack of memory. Try again, with a smaller --context-size or model if it recurs.":
    "引擎意外停止，很可能是内存不足。请重试；如果再次发生，请减小 --context-size 或换用更小的模型。",
  "The prompt ({}) leaves no room for a reply in {} ({} tokens). Put long text in a file and name it, or {}.":
    "提示词（{}）占满了{}（{} token），没有回复的余地。请把长文本存成文件再提到它，或{}。",
  "The prompt does not fit the model's window: {}. Shorten it.": "提示词超出了模型的窗口：{}。请缩短。",
  "The reply of {} broke off before its end.": "{}的回复中途断开了。",
  "The reply of {} is not JSON. Check the address.": "{}的回复不是 JSON。请检查地址。",
  "The server read only {} tokens of a longer prompt, so the rest was probably cut and the answer may be wrong. For Ollama, raise OLLAMA_CONTEXT_LENGTH.":
    "模型服务只读了提示词的 {} 个 token，其余可能被截掉，回答可能有误。如果是 Ollama，请调高 OLLAMA_CONTEXT_LENGTH。",
  "The server takes no tools for {}, so they are described in the prompt.":
    "模型服务不接受 {} 的工具，因此改在提示词里描述。",
  "The thinking went over its budget, so this reply was asked for again without it.":
    "思考超出了预算，因此关闭思考重新生成了这条回复。",
  "There is no model file at {}. Check the path.": "{} 处没有模型文件。请检查路径。",
  "To change that, run `oxcart model pull {}`, or choose with --model.":
    "如需更换，请运行 `oxcart model pull {}`，或另选模型。",
  "To use Hugging Face, set OXCART_HUB=huggingface.":
    "如需使用 Hugging Face，请设置 OXCART_HUB=huggingface。",
  "To use ModelScope, set OXCART_HUB=modelscope; for a mirror, set HF_ENDPOINT.":
    "如需使用魔搭，请设置 OXCART_HUB=modelscope；如需使用镜像，请设置 HF_ENDPOINT。",
  "Trying again in {} s.": "{} 秒后重试。",
  "Unknown model {}. Use one of {}, a .gguf file, or owner/repository.":
    "没有模型 {}。可以用 {}、一个 .gguf 文件，或“所有者/仓库名”。",
  "Using the server at {}, as {} says.": "按照 {1} 的设置，使用 {0} 的服务。",
  "Using {}, since {} is not on this machine.": "本机没有 {1}，因此使用 {0}。",
  "llama.cpp could not load {} ({}).": "llama.cpp 无法加载 {}（{}）。",
  "llama.cpp does not start ({}).": "llama.cpp 无法启动（{}）。",
  "{} is gated. Accept its terms on the hub, then set HF_TOKEN or run `hf auth login`.":
    "{} 需要授权。请先在模型站点接受条款，再设置 HF_TOKEN 或运行 `hf auth login`。",
  "{} is not a GGUF model. Give a .gguf file, an alias or a repository.":
    "{} 不是 GGUF 模型。请指定 .gguf 文件、别名或仓库。",
  "{} is truncated or damaged. Delete it and download it again.": "{} 不完整或已损坏。请删除后重新下载。",
  "{} refused the default model, {}, so Oxcart uses {}. For another source, set HF_ENDPOINT or OXCART_HUB=modelscope.":
    "{} 拒绝提供默认模型 {}，因此 Oxcart 改用 {}。如需换源，请设置 HF_ENDPOINT 或 OXCART_HUB=modelscope。",
  "{} refused {}. Check the name, or choose another model.": "{} 拒绝提供 {}。请检查名称，或另选模型。",
  "raise the budget": "调高预算",
  "the context budget": "上下文预算",
  "the server at {}": "{} 的模型服务",
  "the window of {}": "{} 的窗口",
  "use a larger window": "使用更大的窗口",

  // Files
  "Cannot open {}: {}.": "无法打开 {}：{}。",
  "Cannot read {}: {}.": "无法读取 {}：{}。",
  "Install Oxcart's extra `ocr` to read such files.": "安装 Oxcart 的 `ocr` 扩展后才能读取这类文件。",
  "It holds: {}.": "里面有：{}。",
  "Its last page with text is {}.": "它有文字的最后一页是第 {} 页。",
  "Likewise {}.": "{} 也是如此。",
  "No file in {} matches {}.": "{} 里没有与 {} 匹配的文件。",
  "Nothing found in {}.": "在 {}里没有找到。",
  "Nothing in {} matches the query; this is its start.": "{} 里没有匹配的内容，这是它的开头。",
  "OCR found no text in it.": "文字识别没有找到文字。",
  "Save it as a JPEG.": "请另存为 JPEG。",
  "Save it as a PDF, for OCR.": "请另存为 PDF，以便识别文字。",
  "Save it as a PDF.": "请另存为 PDF。",
  "Save its tables as xlsx.": "请把其中的表格另存为 xlsx。",
  "Save the mail as .eml.": "请把邮件另存为 .eml。",
  "Search by meaning is not ready for all of the folder. `oxcart index` makes it so.":
    "语义搜索还没有覆盖整个文件夹。运行 `oxcart index` 即可补全。",
  "Similar names: {}.": "名字相近的有：{}。",
  "That text is from OCR, which may mistake a figure.": "这些文字来自文字识别，数字可能有误。",
  "The folder was searched by keyword alone, for lack of an embedding model.":
    "没有嵌入模型，因此只按关键词搜索了文件夹。",
  "The folder {} does not exist.": "文件夹 {} 不存在。",
  "The query is empty. Give words to look for.": "查询是空的，请输入要找的词。",
  "These are the best {} of {} matching passages.": "共有 {1} 段匹配，这是最相关的 {0} 段。",
  "What {} held before is kept as {}.": "{} 原来的内容保存为 {}。",
  "{} cannot be a file name.": "{} 不能用作文件名。",
  "{} cannot be read as {} ({}). Save it again from its program.":
    "{} 无法按 {} 读取（{}）。请用原来的程序重新保存。",
  "{} could be any of: {}. Give the full path.": "{} 可能是这些文件之一：{}。请给出完整路径。",
  "{} could not be read in full: {}.": "{}没能完整读取：{}。",
  "{} does not exist.": "{} 不存在。",
  "{} has attachments, which were not read: {}. Save them as files.":
    "{} 的附件没有读取：{}。请把它们另存为文件。",
  "{} has bytes that are not valid text, first on line {}; they show as �.":
    "{} 含有无效的字符，最早出现在第 {} 行，显示为 �。",
  "{} has no text.": "{} 里没有文字。",
  "{} has only pictures, which were not read.": "{} 里只有图片，没有读取。",
  "{} has scanned pages, which were not read: {}.": "{} 的扫描页没有读取：{}。",
  "{} has scanned pages: {}.": "{} 含有扫描页：{}。",
  "{} has slides that are only pictures, which were not read: {}.": "{} 里只有图片的幻灯片没有读取：{}。",
  "{} is Oxcart's own output, so it backs nothing.": "{} 是 Oxcart 自己的输出，不能作为依据。",
  "{} is a binary file, not text.": "{} 是二进制文件，不是文本。",
  "{} is a folder.": "{} 是文件夹。",
  "{} is a scanned PDF: its pages are pictures without text.": "{} 是扫描版 PDF，页面都是没有文字的图片。",
  "{} is encrypted. Save a copy without a password.": "{} 已加密。请另存一份没有密码的副本。",
  "{} is hidden or a key file, and so out of reach. The user can allow that with --hidden-files.":
    "{} 是隐藏文件或密钥文件，不能读取。可以用 --hidden-files 允许。",
  "{} is in a format that Oxcart cannot read.": "Oxcart 无法读取 {} 的格式。",
  "{} is outside the output folder. Give a plain file name.": "{} 不在输出文件夹里。请只给出文件名。",
  "{} is outside the workspace. Use a path within it.": "{} 不在这个文件夹里。请使用文件夹内的路径。",
  "{} is over a job's limit of {} characters. Split it.": "{} 超过了 {} 个字符的上限。请拆分。",
  "{} is {}, over the limit of {}. Split it.": "{} 有 {}，超过了 {} 的上限。请拆分。",
  "{} not indexed yet (search again, or run `oxcart index`): {}.":
    "{}还没有建立索引（请再搜索一次，或运行 `oxcart index`）：{}。",
  "{} was not replaced, since it is not as this conversation wrote it.":
    "{} 不是这段对话写出的原样，因此没有替换。",
  "{} was read as {}.": "{} 是按 {} 读取的。",
  "{} was searched only in its first {}. Name it for all.": "只搜索了 {} 的前 {}。提到它的名字即可搜索全文。",
  "it is damaged, or not a PDF": "文件已损坏，或不是 PDF",
  "it is damaged, or not a workbook": "文件已损坏，或不是工作簿",
  "it is damaged, or of another format": "文件已损坏，或是别的格式",
  "it is not a Word document": "不是 Word 文档",
  "it is not a presentation": "不是演示文稿",
  "it is truncated or damaged": "文件不完整或已损坏",
  "the file is empty": "文件是空的",
  "{} and {} more": "{} 等（另有 {} 个）",

  // Tables
  "A chart needs a column of numbers. Select one.": "图表需要一列数字。请选择一列。",
  "A second column called {} was renamed {}.": "第二个名为 {} 的列已改名为 {}。",
  "A slip in the query was mended. It ran as: {}": "已修正查询里的笔误，实际运行的是：{}",
  "Add {} to GROUP BY, or put it inside an aggregate such as sum().":
    "请把 {} 加进 GROUP BY，或放进 sum() 之类的聚合函数。",
  "Did you mean {}?": "是不是想用 {}？",
  "Left out a second table, {}, with {}. Save it as a file of its own.":
    "略去了第二张表 {}（{}）。请把它另存为单独的文件。",
  "Left out {} above the table: {}.": "略去了表格上方的 {}：{}。",
  "Left out {} total rows, the last being {}.": "略去了 {} 个合计行，最后一个是 {}。",
  "Left out the total row {}.": "略去了合计行 {}。",
  "Left out {}.": "略去了 {}。",
  "Names with spaces or a leading digit need double quotes.": "含空格或以数字开头的名字要加双引号。",
  "No cell is exactly {}.": "没有单元格恰好是 {}。",
  "No rows match, so nothing was saved.": "没有符合条件的行，因此没有保存。",
  "Not all of them have every column: {} does not.": "并非每个文件都有全部的列，例如 {}。",
  "Only a single SELECT can be run; the tables are read-only.": "只能运行一条 SELECT，表格是只读的。",
  "Only the first {} of {} rows are returned.": "共 {1} 行，只返回了前 {0} 行。",
  "Several tables are called {}. Use one of: {}.": "有几张表都叫 {}。请使用：{}。",
  "So it cannot be ordered or compared.": "因此无法排序或比较。",
  "The chart has the first {} of {} rows.": "共 {1} 行，图表只画了前 {0} 行。",
  "The chart has the first {} of {} series.": "共 {1} 个系列，图表只画了前 {0} 个。",
  "The last row, {}, equals the sum of the others. It was kept as data.":
    "最后一行 {} 等于其余各行之和，仍按数据保留。",
  "The last row, {}, looks like a total but is not the sum, so it was kept.":
    "最后一行 {} 像是合计，但不等于总和，因此保留。",
  "The nearest is {}, in {}.": "最接近的是 {1} 里的 {0}。",
  "The row of units under the header was left out: {}.": "略去了表头下方的单位行：{}。",
  "The values of {} are {}.": "{} 的取值有：{}。",
  "There is no column {}.": "没有 {} 这一列。",
  "The columns are: {}.": "现有的列：{}。",
  "There is no header row, so the columns are numbered.": "没有表头，因此各列按序号命名。",
  "There is no table {}. Tables include: {}.": "没有表 {}。现有的表：{}。",
  "syntax error {} near {}.": "{1} 附近有语法错误。", // DuckDB's own words
  "{} has cells with errors such as #N/A, which count as empty.": "{} 含有 #N/A 之类的错误值，按空值计。",
  "{} has formulas that all give 0, so they may never have been computed. Open and save it.":
    "{} 的公式结果全是 0，可能从未计算过。请打开并保存一次。",
  "{} has formulas with no saved value, which count as empty. Open and save it.":
    "{} 的一些公式没有保存结果，按空值计。请打开并保存一次。",
  "{} has hidden sheets, which only a query can name: {}.": "{} 含有隐藏的工作表，只能在查询里指名使用：{}。",
  "{} has no sheet {}. Its sheets are: {}.": "{} 没有工作表 {}。现有的工作表：{}。",
  "{} has no table. Read it with file_reader.": "{} 里没有表格。请用 file_reader 读取。",
  "{} has struck-out cells, which count like any other.": "{} 含有带删除线的单元格，照常计入。",
  "{} has the rows of {}.": "{} 包含 {} 的行。",
  "{} has values that differ only in spelling: {}.": "{} 里有些值只是写法不同：{}。",
  "{} has {}, counted like any other.": "{} 含有 {}，照常计入。",
  "{} header rows were joined into the column names.": "{} 行表头已合并为列名。",
  "{} is 1 of {} tables with the same columns.": "{} 是 {} 张列相同的表之一。",
  "{} is a value, so it needs single quotes: {}.": "{} 是一个值，要加单引号：{}。",
  "{} is in percent (12% is 12).": "{} 以百分数计（12% 记为 12）。",
  "{} is kept as text, because {}.": "{} 按文本保留，因为{}。",
  "{} is not in FROM. JOIN it there.": "{} 不在 FROM 里，请用 JOIN 加上。",
  "{} is text, and so is compared letter by letter.": "{} 是文本，因此逐字比较。",
  "{} rows are in more than one file, so some files may be copies of others.":
    "有 {} 行出现在多个文件里，有些文件可能是副本。",
  "{} shows some cells in percent. Here they are fractions: 12% is 0.12.":
    "{} 的一些单元格显示为百分数，这里按小数计：12% 记为 0.12。",
  "{} tables may stand side by side, so a row need not be one record.":
    "可能有 {} 张表并排，一行未必是一条记录。",
  "{} that a spreadsheet would run as a formula got a leading '.": "{}会被电子表格当作公式，已在开头加上 '。",
  "{} was read without its formats: 12% is 0.12, and no currency shows.":
    "读取 {} 时没有带上格式：12% 记为 0.12，也不显示货币。",
  "{}: day and month are ambiguous; {} was read {} first, as {}.": "{0}：日和月的顺序不明确，{1} 读作 {3}。",
  "{}: numbers were read as dates ({} is {}).": "{}：数字按日期读取（{} 即 {}）。",
  "{}: the century is ambiguous; {} was read as {}.": "{}：世纪不明确，{} 读作 {}。",
  "{}: times are as written, without their time zones.": "{}：时间按原样读取，不含时区。",
  "{}: {} is ambiguous and was read as {}.": "{}：{} 有两种读法，这里读作 {}。",
  "{}: {} is ambiguous and was read year first, as {}.": "{}：{} 有两种读法，这里按年在前读作 {}。",
  "{}: {} is ambiguous and was read year last, as {}.": "{}：{} 有两种读法，这里按年在后读作 {}。",
  "{}: {} merged with the one above, taken as empty so that the amount counts once.":
    "{}：{}与上方合并，按空值计，使金额只算一次。",
  "{}: {} was read as {}, and so on.": "{}：{} 读作 {}，其余类推。",
  "{}: {} with {} taken as empty.": "{0}：内容为 {2} 的 {1}按空值计。",
  "it mixes date orders, as in {} and {}": "日期顺序不一致，例如 {} 和 {}",
  "it mixes decimal marks, as in {} and {}": "小数点写法不一致，例如 {} 和 {}",
  "it mixes {}": "混用了 {}",
  "only some of its numbers are followed by {}": "只有部分数字后面带 {}",
  "only some of its numbers have a percent sign": "只有部分数字带百分号",
  "{} is not a date": " {} 不是日期",
  "{} is not a number": " {} 不是数字",

  // Arithmetic, code and memory
  "A memory needs some text.": "记忆需要有内容。",
  "A percentage that is added or subtracted is taken of the amount before it.":
    "加减的百分数按它前面的数额计算。",
  "Cannot calculate {}: {}.": "无法计算 {}：{}。",
  "Give two different documents, or two different tables.": "请给出两份不同的文档，或两张不同的表。",
  "In the step {}: Cannot calculate {}: {}.": "步骤 {} 里无法计算 {}：{}。",
  "It cannot be saved as {}. Use {}.": "无法保存为 {}。可用：{}。",
  "Memory is searched by keyword alone, for lack of an embedding model.":
    "没有嵌入模型，因此只按关键词搜索记忆。",
  "Name a field to extract.": "请填写要提取的字段。",
  "Tables are queried and not summarised: {}.": "表格只能查询，不做摘要：{}。",
  "That is newer than {}, which may say otherwise.": "它比 {} 更新，文件里的说法可能不同。",
  "The program printed nothing.": "程序没有输出。",
  "The program was stopped at the time limit of {} s.": "程序达到 {} 秒的时间上限，已停止。",
  "The result is too large: the limit is {} digits.": "结果太大，上限是 {} 位。",
  "There was no room for {}, left out whole: {}.": "放不下 {}，已整条略去：{}。",
  "Write a date with its year first, as in 2025-03-01.": "日期请把年份写在前面，例如 2025-03-01。",
  "a function or a date is used wrongly in it": "函数或日期的用法不对",
  "log is the natural logarithm; log10 is the common one.": "log 是自然对数，常用对数是 log10。",
  "{} is not a known function or constant": "{} 不是已知的函数或常数",
  "{} must be a whole number": "{} 必须是整数",
  "{} was read as one number.": "{} 按一个数读取。",
  "it divides by zero": "除数为零",
  "it has no real value": "没有实数值",
  "it is not an arithmetic expression": "这不是算式",

  // Task files
  "a mapping": "键值对",
  "a string": "文字",
  "an integer": "整数",
  "conversation_id is missing. Give a name of letters, digits, '_', '.' and '-'.":
    "缺少 conversation_id。请用字母、数字、“_”“.”和“-”起个名字。",
  "it is empty.": "内容是空的。",
  "it is not valid JSON at character {}. Check its quotes, commas and brackets.":
    "第 {} 个字符处不是有效的 JSON。请检查引号、逗号和括号。",
  "some text": "一段文字",
  "the column {} should be there once.": "{} 这一列只能有一个。",
  "user_input is missing. Give the task as text, or user_inputs as a list of turns.":
    "缺少 user_input。请用文字给出任务，或用 user_inputs 列出各轮提问。",
  "it should have a header row with the column user_input.": "需要一行带有 user_input 列的表头。",
  "it should hold at least one task.": "至少要有一个任务。",
  "it has more cells than the header. Put text with a comma in double quotes.":
    "单元格比表头多。含逗号的文字请加双引号。",
  "{} is not a known key, and is ignored.": "无法识别 {}，已忽略。",
  "{} should be {}, but is {}.": "{} 应当是{}，实际却是 {}。",
  "conversation_id {} is a duplicate of that in {}.": "conversation_id {} 与{}的重复。",
  "{}: it should be {}, but is {}.": "{}：应当是{}，实际却是 {}。",

  // What is counted
  "1 cell": "1 个单元格",
  "{} cells": "{} 个单元格",
  "1 file": "1 个文件",
  "{} files": "{} 个文件",
  "1 more file": "1 个其他文件",
  "{} more files": "{} 个其他文件",
  "1 row": "1 行",
  "{} rows": "{} 行",
  "1 line": "1 行",
  "{} lines": "{} 行",
  "1 hidden row": "1 个隐藏行",
  "{} hidden rows": "{} 个隐藏行",
  "1 repeated header row": "1 个重复的表头行",
  "{} repeated header rows": "{} 个重复的表头行",
  "1 footnote row": "1 个脚注行",
  "{} footnote rows": "{} 个脚注行",
};
