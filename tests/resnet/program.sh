#!/usr/bin/env bash
# The resnet program as a user meets it: program.sh PROGRAM SAME_LOGITS [GPU]
# With a GPU, it only checks one model's logits there. resnet_answers.py made the files.
set -uo pipefail
program=$1 same_logits=$2 here=$(dirname "$0")
tiny=$here/basic
# shellcheck source=tests/llama/checks.sh
source "$here/../llama/checks.sh"

logits() {
  check 0 'palette.png' --device "$2" --logits "$work/logits.npy" "$here/$1" "$here"/{colour.jpg,grey.jpg,alpha.png,palette.png}
  "$same_logits" "$work/logits.npy" "$here/$1/logits.npy" || fail "the logits of $1 are not timm's"
}
logits basic "${3:-cpu}"
(($# == 2)) || exit 0
logits bottleneck cpu

picture=$here/colour.jpg
printf '%s\r\n' zero one two three four five six >"$work/names.txt"
echo '{"id2label": {"0": "a", "1": "b", "2": "c", "3": "d", "4": "e", "5": "f", "6": "g"}}' >"$work/names.json"
check 0 '%     6  six$' --top 1 --labels "$work/names.txt" "$tiny" "$picture"
check 0 '%     6  g$' --top 1 --labels "$work/names.json" "$tiny" "$picture"
check 0 'ms for a batch of 2 on cpu' --device cpu --top 99 --time 2 "$tiny" "$picture" "$picture"
check 0 '^usage: resnet' --help
check 2 '^usage: resnet' "$tiny"
check 2 'ends in .npy' --logits "$work/picture.jpg" "$tiny" "$picture"
check 1 'no device "abacus"' --device abacus "$tiny" "$picture"
check 1 'names 1 classes, but the model has 7' --labels <(echo zero) "$tiny" "$picture"
check 1 'unable to open .*/absent/config.json' "$work/absent" "$picture"
check 1 'absent.png: No such file' "$tiny" "$work/absent.png"
check 1 'neither a JPEG nor a PNG' "$tiny" "$work/names.txt"
check 1 'Premature end of JPEG' "$tiny" <(head -c 2000 "$picture")
check 1 'unable to read .*: Read Error' "$tiny" <(head -c 300 "$here/alpha.png")

cp -r "$tiny" "$work/other"
sed -i 's/bicubic/lanczos/' "$work/other/config.json"
check 1 'the interpolation is lanczos' "$work/other" "$picture"
rm "$work/other/model.safetensors"
check 1 'model.safetensors' "$work/other" "$picture"
sed -i 's/resnet18/seresnet18/' "$work/other/config.json"
check 1 'the architecture is "seresnet18"' "$work/other" "$picture"
