# Types LINE, tabs included, into an interactive SHELL after SETUP, and prints the arguments that crdsync gets.
# Usage: zsh -f type_line.zsh SHELL SETUP LINE
zmodload zsh/zpty
zpty terminal "$1"
zpty -w terminal "$2"'; crdsync() { printf "\074%s\076" "$*"; }; PS1=$(printf "\100ready")'
zpty -r terminal screen '*@ready*'
zpty -w terminal "$3"
zpty -r terminal screen '*<*>*'
zpty -d terminal
print -rn -- "${${screen##*<}%>*}"
