// Each script hands over the words up to the cursor, and gets a line for each candidate: the word, a tab and a remark.
// With no candidate, the shell offers files. The format is named so that PLANCHART_FORMAT cannot change it.

const bash = `_planchart() {
  local word remark
  COMPREPLY=()
  while IFS=$'\\t' read -r word remark; do
    printf -v word %q "$word"
    COMPREPLY+=("$word")
  done < <(planchart completion bash --format plain -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _planchart planchart`

const zsh = `#compdef planchart
_planchart() {
  local word remark
  local -a candidates
  planchart completion zsh --format plain -- "\${(@Q)words[2,CURRENT]}" 2>/dev/null |
    while IFS=$'\\t' read -r word remark; do candidates+=("\${word//:/\\\\:}\${remark:+:$remark}"); done
  [[ $PREFIX == --*=* ]] && compset -P 1 '*='
  if (( $#candidates )); then _describe -V planchart candidates -M 'm:{a-z}={A-Z}'; else _files; fi
}
if [[ $funcstack[1] == _planchart ]]; then _planchart; else compdef _planchart planchart; fi`

const fish = `function __planchart_complete
    set -l current (commandline -ct)
    set -l flag (string match -r -- '^--[^=]+=' "$current")
    set -l candidates (planchart completion fish --format plain -- (commandline -opc)[2..] "$current" 2>/dev/null)
    set -q candidates[1]; or set candidates (__fish_complete_path (string replace -r -- '^--[^=]+=' '' "$current"))
    printf '%s\\n' "$flag"$candidates
end
complete -c planchart -f -k -a '(__planchart_complete)'`

export const SCRIPTS = { bash, zsh, fish }
