# SPDX-License-Identifier: GPL-2.0-only
# shellcheck shell=bash
#
# Completion for pmk. It reads pmk's own help, so it is never out of date.

# _pmk_offer WORDS [PREFIX]: those of WORDS that go on from what is typed after PREFIX.
_pmk_offer()
{
	mapfile -t COMPREPLY < <(compgen -P "${2-}" -W "$1" -- "${cur#"${2-}"}")
}

_pmk_value()
{
	local before=

	case $1 in
	*'|'*) _pmk_offer "${1//|/ }" ;;
	EVENTS)
		[[ $cur == *,* ]] && before=${cur%,*},
		_pmk_offer "$("${words[0]}" events --format csv 2>/dev/null |
			sed -n '2,$s/^\([[:alnum:]_.:-]*\),.*/\1/p')" "$before"
		__ltrim_colon_completions "$cur"
		;;
	FILE | DIR*) _filedir ;;
	PID) _pids ;;
	USER) _pmk_offer "$(compgen -u)" ;;
	esac
}

_pmk()
{
	local cur prev words cword split help i
	local -A takes
	local option='^ +((-.), )?(--[a-z-]+)( ([^ ]+))?'

	_init_completion -s -n : || return
	if ((cword == 1)) || [ "${words[1]}" = help ]; then
		_pmk_offer "$("${words[0]}" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p') --help --version"
		return
	fi

	help=$("${words[0]}" "${words[1]}" --help 2>/dev/null) || return
	while IFS= read -r i; do
		[[ $i =~ $option && $i != '       '* ]] || continue
		takes[${BASH_REMATCH[3]}]=${BASH_REMATCH[5]}
		takes[${BASH_REMATCH[2]:---help}]=${BASH_REMATCH[2]:+${BASH_REMATCH[5]}}
	done <<<"$help"

	for ((i = 1; i < COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- && $help == *'-- PROGRAM'* ]]; then
			_command_offset $((i + 1))
			return
		fi
	done
	if [[ ${takes[$prev]-} || $split == true ]]; then
		_pmk_value "${takes[$prev]-}"
	elif [[ $cur == -* ]]; then
		_pmk_offer "${!takes[*]}"
	else
		_filedir
	fi
}

complete -F _pmk pmk
