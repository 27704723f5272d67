#pragma once

namespace xla_dev {

// The lines' colours begin with Okabe and Ito's, which the colour-blind can tell apart.
inline constexpr const char* kPageStyle = R"(
:root { color-scheme: light dark; --paper: #fff; --ink: #1b1f24; --faint: #57606a; --rule: #dde1e6;
  --good: #19753a; --doubtful: #8a5d00; --bad: #c62828;
  --c0: #0072b2; --c1: #d55e00; --c2: #008f68; --c3: #b8578c; --c4: #b57d00; --c5: #2f9ad6;
  --c6: #7754c9; --c7: #6b7280; }
@media (prefers-color-scheme: dark) {
  :root { --paper: #14171c; --ink: #e6e9ee; --faint: #a1aab6; --rule: #30363f;
    --good: #57c978; --doubtful: #e3b341; --bad: #ff7b72;
    --c0: #56b4e9; --c1: #f5893d; --c2: #2fc79c; --c3: #e08fbd; --c4: #e6c229; --c5: #9fd8f7;
    --c6: #b197fc; --c7: #a8b0bb; } }
.c0 { --hue: var(--c0) } .c1 { --hue: var(--c1) } .c2 { --hue: var(--c2) } .c3 { --hue: var(--c3) }
.c4 { --hue: var(--c4) } .c5 { --hue: var(--c5) } .c6 { --hue: var(--c6) } .c7 { --hue: var(--c7) }
.good { --hue: var(--good) } .doubtful { --hue: var(--doubtful) } .bad { --hue: var(--bad) }
.unknown { --hue: var(--faint) } .plain { --hue: transparent }

body { margin: 0 auto; padding: 8px 16px 48px; max-width: 1080px; background: var(--paper);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 24px; margin: 28px 0 4px; }
h2 { font-size: 18px; margin: 28px 0 8px; padding-bottom: 4px; border-bottom: 1px solid var(--rule); }
h3 { font-size: 15px; margin: 0 0 6px; }
.origin, figcaption, .axis, .legend, .left-out, figure summary { color: var(--faint); font-size: 13px; }
.origin { margin: 0; }
.headline { font-size: 17px; }
.badge { padding: 2px 8px; border-radius: 4px; background: var(--hue); color: var(--paper); }
.findings { margin: 0; padding-left: 20px; } .findings li { margin: 4px 0; }
summary { cursor: pointer; } body > details, details.table { margin: 12px 0; }
.columns, .charts { display: grid; gap: 8px 32px;
  grid-template-columns: repeat(auto-fill, minmax(min(100%, 420px), 1fr)); }
.columns > *, .answer > * { min-width: 0; }
.answer { display: grid; gap: 0 32px; } .answer h2 { grid-column: 1 / -1; }
@media (min-width: 900px) { body > .answer { grid-template-columns: 2fr 3fr; } }

.scroll { overflow-x: auto; margin: 16px 0; }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; }
td, th { padding: 3px 10px; border-bottom: 1px solid var(--rule); text-align: left; white-space: nowrap; }
.n { text-align: right; }
.shaded { background: color-mix(in srgb, var(--hue) calc(4% + var(--strength) * 22%), transparent); }
.shaded.bad, .shaded.doubtful { background: var(--hue); color: var(--paper); font-weight: bold; }

figure { margin: 8px 0; min-width: 0; } figure.wide { grid-column: 1 / -1; }
svg { display: block; overflow: visible; }
svg text { font-size: 12px; fill: var(--faint); }
.plot { width: calc(100% - 116px); height: 220px; margin: 14px 36px 22px 80px; }
.axis.x { text-align: center; } .half .axis.x { margin: 0 36px 0 80px; }
.below { text-anchor: middle; } .beside { text-anchor: end; }
.rule { stroke: var(--rule); } .reference { stroke: var(--faint); stroke-width: 1.5; }
.path { stroke: var(--hue); stroke-width: 2; } .whisker { stroke: var(--hue); stroke-width: 1.5; }
.step { stroke: var(--hue); stroke-width: 2; stroke-dasharray: 4 3; }
.tick { stroke: var(--ink); stroke-width: 2; }
circle { fill: var(--hue); } .point circle { stroke: transparent; stroke-width: 10; }
rect { fill: var(--hue); opacity: .4; } .solid rect { opacity: 1; stroke: var(--paper); stroke-width: .5; }
:is(.r2, .r4, .r6) circle[r] { fill: var(--paper); stroke: var(--hue); stroke-width: 2; }
.r2 .path { stroke-dasharray: 6 3; } .r3 .path { stroke-dasharray: 2 3; }
.r4 .path { stroke-dasharray: 10 3 2 3; } .r5 .path { stroke-dasharray: 12 6; }
.r6 .path { stroke-dasharray: 2 7; }
.point { outline: none; } .point text { display: none; }
.point:hover text, .point:focus text { display: block; }
.point text, svg .name { fill: var(--ink); stroke: var(--paper); stroke-width: 4; paint-order: stroke;
  pointer-events: none; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 14px; list-style: none; margin: 6px 0; padding: 0; }
.legend li { display: flex; align-items: center; gap: 6px; } .legend svg { flex: none; width: 30px; height: 12px; }
.strips { display: grid; grid-template-columns: fit-content(42%) auto minmax(45%, 1fr); gap: 0 12px;
  align-items: center; font-size: 13px; }
.strips svg { width: calc(100% - 44px); height: 24px; margin: 0 22px; }
.strips .value { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.strips .foot { grid-column: 3; }
@media (max-width: 640px) {
  .strips { grid-template-columns: 1fr auto; }
  .strips svg, .strips .foot { grid-column: 1 / -1; }
  .plot { width: calc(100% - 104px); margin: 14px 32px 22px 72px; }
  svg text { font-size: 11px; } }
)";

}  // namespace xla_dev
