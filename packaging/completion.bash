# Completion for gpunn-config and gpunn-bench. The options come from the tool's own --help.
_gpunn() {
    local word=$2 previous=$3 words
    [[ $word == = ]] && word=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    COMPREPLY=()

    case $previous in
    --sysroot | --link-root)
        compopt -o dirnames +o default 2>/dev/null
        return 0
        ;;
    --for | --baseline | --case | --method | --timeout) return 0 ;;
    --pid) words=$(cd /proc && echo [0-9]*) ;;
    --device) words='auto cpu cuda' ;;
    --plan) words='estimate measure' ;;
    --require) words='cuda gpu driver nvrtc cublas cufft cusolver cudnn blas lapack fftw' ;;
    --cflags | --libs) words='cuda nvrtc cublas cufft cusolver cudnn cudnn7' ;;
    esac
    if [[ $word == -* ]]; then
        words=$("$1" --help 2>/dev/null | grep -oE -e '--[a-z][a-z-]*' | sort -u)
    elif [[ $previous == --require && $word == *,* ]]; then
        mapfile -t COMPREPLY < <(compgen -P "${word%,*}," -W "$words" -- "${word##*,}")
        return 0
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$word")
}
complete -o default -F _gpunn gpunn-config gpunn-bench
