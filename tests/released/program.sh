#!/usr/bin/env bash
# A shell program written against release 4aff079: every command, flag, JSON field and exit status.
# With --list-fields it prints what fields.txt holds, which only a release may write.
set -euo pipefail
export LC_ALL=C
here=$(cd "$(dirname "$0")" && pwd)
program=$(realpath "${TRACEGAP:?Name the program}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r "$here/files/." "$scratch"
cd "$scratch"

fail() {
  echo "line ${BASH_LINENO[-2]}: $1" >&2
  cat out err >&2
  exit 1
}

# exits STATUS ARGUMENT...
exits() {
  local status=0
  "$program" "${@:2}" >out 2>err || status=$?
  ((status == $1)) || fail "the exit status is $status, not $1"
}

# answers NAME STATUS CONDITION ARGUMENT... also lists each field of the JSON under NAME, with its
# type unless chance may make it null.
answers() {
  exits "$2" "${@:4}" --json
  jq --raw-output --arg name "$1" '
    def near(x): (. - x | fabs) < 1e-6;
    if ('"$3"') | not then error("the condition is false") else . end
    | paths as $path
    | ($path | map(if type == "number" then "[]" else "." + . end) | join("")) as $field
    | (getpath($path) | type) as $type
    | if $type == "null" or ($field | test("ratio|significant_from")) then "\($name) \($field)"
      else "\($name) \($field)", "\($name) \($field) \($type)" end
  ' out >>fields || fail "expected $3"
}

has() { grep --quiet --ignore-case -- "$2" "$1" || fail "$1 lacks $2"; }

tigers=(tiger-85.pomdp tiger-75.pomdp)
room=four-state.pomdp
reading=(--dot-kind auto --observe-labels)
limits=(--observe-rewards --max-memory 256M "${reading[@]}")
symbols=(--match names --common-actions --observations hear-left,hear-right "${reading[@]}")
matching=("${symbols[@]}" --max-memory 256M)
horizon=(--horizon 2 --gamma 0.95)
sampling=("${horizon[@]}" --episodes 2e4 --alpha 1e-6 --seed 7 --method conditioned --runs 5 --device cpu --threads 2)
live=(--timeout 120 --reward-digits 4)
# By hand, the tigers' divergence at horizon 2.
gap=0.01368

exits 0 --version
exits 0 --help
exits 0 compare -h
exits 2 compare tiger-85.pomdp missing.pomdp
has err missing.pomdp
exits 2 compare "${tigers[@]}" --gamma 2
has err --gamma
exits 2 compare "${tigers[@]}" --no-such-flag
exits 1 compare "${tigers[@]}" --early-stop --device=auto
has out ^DIFFERENT

answers compare 1 ".verdict == \"different\" and .p_value < 1e-6 and .interval[0] <= $gap
    and .episodes == 2e4 and .horizon == 2 and .gamma == 0.95 and .alpha == 1e-6 and .seed == 7
    and .method == \"conditioned\" and .device == \"cpu\" and (.interrupted | not)" \
  compare "${tigers[@]}" "${sampling[@]}" "${matching[@]}" "${live[@]}" --details \
  --policy-out policy.json --report compare.html
cp out found.json
has policy.json tracegap-policy
has compare.html '<html'
answers same 0 '.verdict == "undetected" and .witness == null and .horizon == 10 and .seed == 0' \
  compare tiger-85.pomdp written/tiger.json --episodes 5000 --alpha 1e-6 --match index --observe-rewards
answers paper 1 '.method == "paper" and (.values | length) == 12' \
  compare lamp.drn frail-lamp.drn --method paper --runs 12 --episodes 1e5 --alpha 0.05 --horizon 2 --details
answers live 1 '.witness.sampled' \
  compare lamp.drn "exec:python3 lamp_simulator.py 0.5" --early-stop --horizon 2 "${live[@]}"
exits 2 compare lamp.drn exec:false

answers exact 1 "(.divergence | near($gap)) and .stopped == \"tolerance\" and .tolerance == 1e-7" \
  exact "${tigers[@]}" "${horizon[@]}" "${matching[@]}" --tolerance 1e-7 --time-limit 100 --threads 1 \
  --policy-out best.json --report exact.html
has exact.html '<html'
exits 0 exact tiger-85.pomdp written/tiger.json --observe-rewards
answers equiv 1 '.verdict == "different" and (.witness.trace | length) == 2' \
  equiv "${tigers[@]}" "${matching[@]}" --rtol 1e-8
answers equivalent 0 '.verdict == "equivalent"' equiv lamp.drn written/lamp.json --observe-rewards

answers evaluate 1 ".interval[0] <= $gap and $gap <= .interval[1]" \
  evaluate "${tigers[@]}" --policy best.json "${sampling[@]}" "${matching[@]}" "${live[@]}" \
  --policy-out used.json --report evaluate.html
has used.json tracegap-policy
has evaluate.html '<html'
exits 1 evaluate "${tigers[@]}" --policy best.json --early-stop
printf '0 1 0 0\n1 0 1 1\n' >graph.pg
answers evaluate-exactly 1 ".divergence | near($gap)" \
  evaluate "${tigers[@]}" --policy graph.pg --start-node 1 --exact "${horizon[@]}" --tolerance 1e-7 --time-limit 100
echo listen listen >actions.txt
answers ranking 1 '[.ranking[].second] == ["written/tiger.json", "tiger-75.pomdp"]' \
  evaluate "${tigers[@]}" written/tiger.json --policy actions.txt --exact --observe-rewards

answers replay 1 '.verdict == "different" and .matched[0] <= .reached[0]' \
  replay "${tigers[@]}" --witness found.json --episodes 2e4 --alpha 1e-6 --seed 3 "${symbols[@]}" "${live[@]}"
exits 0 replay lamp.drn written/lamp.json --witness written/lamp-result.json --observe-rewards --alpha 1e-6

printf 'first,second,what\nlamp.drn,frail-lamp.drn,frail\nlamp.drn,lamp.drn,same\n' >two.csv
printf 'first,second\nlamp.drn,missing.drn\n' >broken.csv
printf 'first,second\ntiger-85.pomdp,tiger-75.pomdp\n' >tigers.csv
answers batch 1 '.different == 1 and .undetected == 1 and .failed == 0 and .reused == 0' \
  batch two.csv -o rows.jsonl --csv rows.csv --report rows.html --jobs 2 "${sampling[@]}"
has rows.csv frail-lamp.drn
has rows.html '<html'
answers batch 1 '.reused == 2' batch two.csv --output rows.jsonl "${sampling[@]}"
answers failed-batch 2 '.failed == 1 and .rows[0].verdict == null' batch broken.csv --observe-rewards
exits 1 batch tigers.csv --early-stop "${matching[@]}"
answers matrix 1 '.different == 2 and .undetected == 1' \
  matrix "${tigers[@]}" written/tiger.json -o pairs.jsonl --csv matrix.csv --report matrix.html --jobs 1 \
  "${sampling[@]}" "${matching[@]}"
exits 1 matrix lamp.drn frail-lamp.drn --output lamps.jsonl --early-stop --observe-rewards

answers info 0 '.states == 2 and .action_names == ["turn on", "reset"]' info switch.dot --dot-kind mealy --observe-labels
answers convert 0 '.states == 4' convert $room room.json "${reading[@]}"
exits 0 equiv $room room.json
for kind in swap-transition swap-observation spread-transitions spread-observations; do
  answers perturb 0 '.rows > 0' perturb $room --kind $kind --strength 0.5 --seed 1 -o changed.pomdp "${reading[@]}"
done
exits 0 perturb $room --kind spread-observations --output changed.json
exits 1 equiv $room changed.json
answers psr 0 '.rank == 1 and .full_rank == 2' psr tiger-85.pomdp --drop 1 -o psr.json
exits 0 psr lamp.drn --output psr.json "${limits[@]}"
has psr.json tracegap-psr
answers selftest 0 '.passed' selftest

answers predict 0 '.probability | near(0.5)' predict $room N N=R --from s2 "${reading[@]}"
search=(--max-states 100 "${limits[@]}")
duality=(--depth 1 --tests 1 --epsilon 0 "${search[@]}")
answers experiments 0 '.classes == 5' experiments $room -o table.csv "${duality[@]}"
answers experiments 0 '.values == [[0, 0.5, 0, 0.5]]' experiments $room "N N=R" --output table.csv
has table.csv s4
answers separate 1 '.verdict == "different"' separate $room s1 s2 "${search[@]}"
exits 0 separate $room s1 s3
answers dual 0 '.states == 5 and .closed' dual $room -o dual.dot
exits 0 dual $room --output dual.json "${duality[@]}"
has dual.dot digraph
answers double-dual 0 '.states == 2 and .closed' double-dual $room -o double.dot
exits 0 double-dual $room --output double.json "${duality[@]}"
has double.json tracegap-machine
answers minimize 0 '.states == 2 and .merged == [["s1", "s3"], ["s2", "s4"]]' \
  minimize $room -o small.json --epsilon 0.01 "${horizon[@]}" --time-limit 100 "${search[@]}"
exits 0 minimize $room --output small.pomdp
exits 0 equiv $room small.pomdp
answers homing 0 '.sequences == [["E"], ["W"]] and .stopped == "found"' homing $room --depth 3 --blind "${search[@]}"

tracing=(--horizon 2 --time-limit 100 --device cpu)
answers diff 1 ".proved and .certain and (.divergence | near($gap)) and (.explanation.ranked | length) > 0" \
  diff "${tigers[@]}" "${tracing[@]}" --tolerance 1e-7 --measure divergence --moments 1 --report diff.html \
  --policy-out diff.json "${matching[@]}"
has diff.html '<html'
answers diff-equal 0 '.verdict == "equivalent"' diff lamp.drn written/lamp.json "${tracing[@]}"
# Two listens that disagree have the chances 0.255 and 0.375.
answers variation 1 '.divergence | near(0.12)' exact "${tigers[@]}" --horizon 2 --measure tv
exits 1 diff "${tigers[@]}" "${tracing[@]}" --measure kl
answers within 0 '.verdict == "close" and .upper_bound < 0.1' \
  compare "${tigers[@]}" --horizon 2 --within 0.1 --black-box --sampler crowds --alpha 1e-6
exits 1 compare lamp.drn frail-lamp.drn --moments 2 --horizon 2 --sampler episodes --episodes 2e4
answers diff-batch 1 '.different == 1' batch tigers.csv --diff "${tracing[@]}" --tolerance 0.01 --measure tv

spring="exec:python3 spring_simulator.py"
stepping=(--steps 4e4 --time-limit 100 --atol 1e-7 --rtol 1e-6 --alpha 1e-6)
printf '0.5\n-0.5\n' >pushes.txt
answers finding 1 '.finding.format == "tracegap-finding" and .finding.confirmed and .steps <= 4e4' \
  compare "$spring 1" "$spring 1.1" "${stepping[@]}" --method transitions --policy pushes.txt --report finding.html
cp out finding.json
has finding.html '<html'
exits 1 replay "$spring 1" "$spring 1.1" --witness finding.json "${stepping[@]}"
exits 1 evaluate "$spring 1" "$spring 1.1" --policy pushes.txt "${stepping[@]}" --early-stop

python3 record_lamp.py 0.1 1 >before.csv
python3 record_lamp.py 0.5 2 >after.csv
logs=(--columns episode=visit --alpha 1e-6)
answers log-info 0 '.episodes == 600 and .steps == 2400' info before.csv --columns episode=visit --complete
answers logs 1 '.logs.episodes == [600, 600] and (.witness.backing.episodes | length) == 2' \
  compare before.csv after.csv "${logs[@]}" --same-policy
exits 0 diff before.csv lamp.drn "${logs[@]}"
exits 1 compare before.csv "exec:python3 lamp_simulator.py 0.5" "${logs[@]}" --open-loop
answers refine 0 '.states == 2 and .rows > 0' refine tiger-75.pomdp --against tiger-85.pomdp -o mended.pomdp \
  --episodes 2e4 --max-states 2 --gather guided --alpha 1e-6 --report mended.html
has mended.html '<html'
# Its verdict is a matter of chance.
"$program" refine --against tiger-85.pomdp --states 2 --gather random --output learned.json --episodes 2000 >out 2>err || (($? == 1))
exits 0 info learned.json

# Notes are for people, and a finding's conditions and testers come and go by chance.
grep --invert-match --extended-regexp '\.(notes|where|phases|weights)\[\]' fields | sort --unique >seen
if [[ ${1:-} == --list-fields ]]; then
  awk 'NF == 3 { typed[$1, $2] = 1 } { line[NR] = $0; key[NR] = NF == 2 ? $1 SUBSEP $2 : "" }
    END { for (i = 1; i <= NR; ++i) if (!(key[i] in typed)) print line[i] }' seen
else
  comm -23 "$here/fields.txt" seen >out
  [[ ! -s out ]] || fail "these JSON fields are gone, or have another type"
fi
