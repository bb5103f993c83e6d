" Highlighting of .rubric files for Vim and Neovim, which do not read TextMate grammars.
if exists("b:current_syntax")
  finish
endif

syntax keyword rubricKeyword let for if else where and or not in
syntax keyword rubricConstant true false null
syntax keyword rubricStream calls replies final user system transcript reasoning effects task meta episode
" These words are keywords only where a keyword can stand.
syntax match rubricKeyword /\v<(rubric|import|required|scored|diagnostic|example)\ze\s*[fr]?"/
syntax match rubricKeyword /\v<(expect|bucket|goal|on|because|id)\ze\s*[fr]?"/
syntax match rubricKeyword /\v<(hidden|expect|waive|bucket|weight)\ze\s+(-?\d|((and|or|not|in|where|for)>)@!\h)/
syntax match rubricFunction /\v<\h\w*\ze\(/
syntax match rubricKeyword /\v<pass\ze\s+if>/
syntax match rubricKeyword /\v(<pass\s+if\s+)@20<=score>|<score\ze\s+\d/
" A function may have one of these names, but its call has no space before the bracket.
syntax match rubricKeyword /\v<(bucket|weight)\ze\s+\(|([")] )@2<=(bucket|weight)\ze\(/
syntax match rubricOperator /\v[=!<>]\=|[-+*\/%<>=]/
syntax match rubricField /\v\.\h\w*/
syntax match rubricNumber /\v<\d+(\.\d+)?([eE][-+]?\d+)?(ms|[smhd])?>(\s+steps?>)?/
syntax match rubricComment /#.*/ contains=@Spell

syntax match rubricEscape /\v\\(u\x{4}|.)/ contained
syntax region rubricBraces matchgroup=Special start=/{/ end=/}/ oneline contained contains=TOP
syntax match rubricBrace /{{\|}}/ contained
syntax region rubricString start=/"/ skip=/\\./ end=/"\|$/ contains=rubricEscape
syntax region rubricString start=/\<r"/ skip=/\\./ end=/"\|$/
syntax region rubricString start=/\<f"/ skip=/\\./ end=/"\|$/ contains=rubricEscape,rubricBrace,rubricBraces
syntax region rubricString start=/"""/ skip=/\\./ end=/"""/ contains=rubricEscape
syntax region rubricString start=/\<r"""/ skip=/\\./ end=/"""/
syntax region rubricString start=/\<f"""/ skip=/\\./ end=/"""/ contains=rubricEscape,rubricBrace,rubricBraces
syntax sync fromstart

highlight default link rubricKeyword Keyword
highlight default link rubricOperator Operator
highlight default link rubricConstant Constant
highlight default link rubricStream Type
highlight default link rubricFunction Function
highlight default link rubricField Identifier
highlight default link rubricNumber Number
highlight default link rubricComment Comment
highlight default link rubricString String
highlight default link rubricEscape SpecialChar
highlight default link rubricBrace SpecialChar

let b:current_syntax = "rubric"
