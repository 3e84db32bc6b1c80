# Bash completion for attn. Options and their values come from its --help, so they never go stale.

# Prints each option of a command on one line, with its description.
_attn_options() {
    "$1" "$2" --help 2>/dev/null |
        awk '/^  --/ { printf "\n" } /^  / { $1 = $1; printf "%s ", $0 } END { printf "\n" }'
}

# Prints one of the lists of languages that the model on the line has.
_attn_languages() {
    local i model
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == --model || ${COMP_WORDS[i]} == --init ]] || continue
        model=${COMP_WORDS[i + 1]}
        [[ $model == = ]] && model=${COMP_WORDS[i + 2]}
        # compgen -W expands its words, and these come from a file.
        "$1" info --model "${model/#\~/$HOME}" 2>/dev/null | sed -n "s/^$2: //p" |
            tr -cd '[:alnum:]_ \n-'
    done
}

_attn() {
    local program=${COMP_WORDS[0]/#\~/$HOME} current=${COMP_WORDS[COMP_CWORD]} words
    local previous=${COMP_WORDS[COMP_CWORD - 1]}
    COMPREPLY=()
    if [[ $current == = ]]; then
        current=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    if ((COMP_CWORD == 1)); then
        words="train translate generate transcribe align convert info --help --version"
    else
        local options option=
        options=$(_attn_options "$program" "${COMP_WORDS[1]}")
        [[ $previous == --* ]] && option=$(awk -v name="$previous" '$1 == name' <<<"$options")
        case $option in
        "$previous CODE "*)
            words=$(_attn_languages "$program" "${previous#--}s")
            compopt +o default 2>/dev/null
            ;;
        "$previous NAME "*)
            words=${option##*: }
            words=${words%% \[*}
            words=${words//,/}
            words=${words/ or / }
            ;;
        "$previous FILE"* | "$previous PATH"*) return ;;
        "$previous "[A-Z]*)
            compopt +o default 2>/dev/null
            return 0
            ;;
        *)
            [[ $current != -* && ${COMP_WORDS[1]} =~ ^(info|transcribe)$ ]] && return
            words="--help $(cut -d ' ' -f 1 <<<"$options")"
            ;;
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

# Where nothing is offered, -o default completes file names.
complete -o default -F _attn attn
