default_toolset: basic_tools

settings:
  data_root: ../data

toolsets:
  basic_tools: [calculator, file_reader, local_file_search, table_analyzer, format_converter]
  all_tools:
    - calculator
    - file_reader
    - local_file_search
    - table_analyzer
    - format_converter
    - code_executor
    - search_and_analyze
    - read_and_convert
    - count_words

tools:
  calculator:
    module: skills.calculator
    function: calculator
    description: Do exact arithmetic.
    parameters:
      expression: {type: string, description: "For example (120 - 80) / 80"}
    required: [expression]
    returns:
      result: {type: number}

  file_reader:
    module: skills.file_reader
    function: file_reader
    description: Read a file.
    parameters:
      path: {type: string, description: Within the data folder}
      max_chars: {type: integer, description: 2000 by default}
    required: [path]
    returns:
      content: {type: string}
      truncated: {type: boolean}

  local_file_search:
    module: skills.local_file_search
    function: local_file_search
    description: Search the files by keywords.
    parameters:
      query: {type: string}
      root_dir: {type: string, description: Search only this folder}
      file_types: {type: array, items: {type: string}}
      top_k: {type: integer}
    required: [query]
    returns:
      results: {type: array}

  # The other built-in tools have no entry, and so keep their own wording.

  count_words:
    module: own_tools.words
    function: count_words
    description: Count the words in a file.
    parameters:
      path: {type: string, description: Within the data folder}
    required: [path]
    returns:
      words: {type: integer}
