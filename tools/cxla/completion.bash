# Completes the cxla command from its own help. In zsh, load it after `autoload bashcompinit && bashcompinit`.

_cxla() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=
  if [[ $before == --device ]]; then
    choices="cpu opencl cuda rocm xpu tpu auto"
  elif [[ $before == --stage ]]; then
    choices="input legal optimized plan source all"
  elif [[ $word == -* ]]; then
    choices=$("${COMP_WORDS[0]}" help "${COMP_WORDS[@]:1:COMP_CWORD > 1}" 2>/dev/null | sed -n 's/^  ... \(--[a-z-]*\).*/\1/p')
  elif ((COMP_CWORD == 1)); then
    choices=$("${COMP_WORDS[0]}" help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p')
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}

complete -o default -F _cxla cxla
