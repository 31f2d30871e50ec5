#!/usr/bin/env bash
# Draws the README's chart: chart.sh <GPU run's JSON> <CPU run's JSON> >docs/speed.svg
set -euo pipefail
jq -rs '
  def bar($run; $group; $ours; $peer; $title):
    {title: $title, times: (first($run.ratios[] | select(.group == $group and .ours == $ours and .peer == $peer).geometric_mean)
      // error("the run has no \($ours) against \($peer) in \($group)"))};
  def device: .device | sub("^[^:]*: "; "") | split(",")[0];
  .[0] as $gpu | .[1] as $cpu
  | [bar($gpu; "throughput large"; "ki for_each"; "Kokkos 5.1 tiles"; "GPU for_each, 29 cases (Kokkos with its 5.1 tiles)"),
     bar($gpu; "reduce"; "ki reduce"; "Kokkos"; "GPU reduce, up to 2^20 points"),
     bar($gpu; "scan"; "ki scan"; "Kokkos"; "GPU scan"),
     bar($gpu; "chain"; "ki launch"; "Kokkos"; "GPU chain of launches"),
     bar($gpu; "chain"; "ki replay"; "Kokkos graph"; "GPU graph replay (against a Kokkos graph)"),
     bar($gpu; "chain"; "ki repeat"; "Kokkos"; "GPU time-step loop with repeat"),
     bar($cpu; "cpu"; "ki for_each"; "Kokkos"; "CPU for_each"),
     bar($cpu; "cpu"; "ki reduce"; "Kokkos"; "CPU reduce")]
  | (380 / (map(.times) | max)) as $scale | (length * 28 + 50) as $height
  | "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"800\" height=\"\($height)\" font-family=\"sans-serif\" font-size=\"13\">",
    "<rect width=\"800\" height=\"\($height)\" fill=\"white\"/>",
    @html "<text x=\"10\" y=\"22\" font-weight=\"bold\">Times as fast as Kokkos 4.7 (dashed), on \($gpu | device) and \($cpu | device)</text>",
    (to_entries[] | (.key * 28 + 40) as $y | (.value.times * $scale | round) as $width
      | @html "<text x=\"350\" y=\"\($y + 15)\" text-anchor=\"end\">\(.value.title)</text>",
        "<rect x=\"360\" y=\"\($y)\" width=\"\($width)\" height=\"20\" fill=\"#4a86c5\"/>",
        "<text x=\"\($width + 366)\" y=\"\($y + 15)\">\(.value.times * 10 | round / 10)×</text>"),
    "<path d=\"M\(360 + $scale | round) 34V\($height - 10)\" stroke=\"black\" stroke-dasharray=\"4\"/>",
    "</svg>"
' "$1" "$2"
