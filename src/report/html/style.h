#pragma once

#include <string_view>

namespace lowtide {

/// A colour's class is the JSON name of what it stands for. What is needed is blue or grey, and
/// waste is warm. Sizes are in rem, so that one figure scales the page for print.
inline constexpr std::string_view kPageStyle = R"css(
:root{font-size:15px;color-scheme:light;
  --c-paper:#fff;--c-panel:#f4f6f9;--c-rule:#dde3ea;--c-ink:#16222e;--c-quiet:#556372;--c-link:#155a96;
  --c-needed:#3b7ab5;--c-spare:#ee9330;--c-hot:#a84a00;--c-hot-wash:#fff3e4;
  --c-tile:#cfe1f2;--c-tile-spare:#fac88f;--c-red:#b01e2c;--c-red-wash:#fdeeee;
  --c-green:#1a6b42;--c-green-wash:#ebf6ef;--c-yellow-wash:#ffeeb0}
@media screen and (prefers-color-scheme:dark){:root{color-scheme:dark;
  --c-paper:#11181f;--c-panel:#1a242e;--c-rule:#2e3b48;--c-ink:#e6ecf2;--c-quiet:#9fadbb;--c-link:#86bdf0;
  --c-needed:#4c8cc7;--c-spare:#e8953c;--c-hot:#ffb463;--c-hot-wash:#33261a;
  --c-tile:#264866;--c-tile-spare:#87501a;--c-red:#ff949b;--c-red-wash:#381d22;
  --c-green:#83d6a7;--c-green-wash:#172e23;--c-yellow-wash:#4a3d0e}}
*{box-sizing:border-box;print-color-adjust:exact;-webkit-print-color-adjust:exact}
[hidden]{display:none}
body{margin:0;color:var(--c-ink);background:var(--c-paper);overflow-wrap:anywhere;
  font:1rem/1.4 system-ui,-apple-system,"Segoe UI",Roboto,"Helvetica Neue",Arial,sans-serif}
main{max-width:1160px;margin:0 auto;padding:1.8rem 40px 4rem}
h1{font-size:1.8rem;line-height:1.25;font-weight:400;letter-spacing:-.015em;margin:.8rem 0 .3rem;text-wrap:balance}
h1 b,time{white-space:nowrap}
h2{font-size:1.3rem;margin:0 0 .5rem}
h3{font-size:1.05rem;margin:1rem 0 .3rem}
h2,h3,thead{break-after:avoid}
p,figure{margin:.4rem 0}
a{color:var(--c-link)}
:focus-visible{outline:2px solid var(--c-link);outline-offset:2px}
[id]{scroll-margin-top:3.5rem}
.quiet,small,figcaption,.axis,.legend{color:var(--c-quiet);font-size:.87rem}
.hot{color:var(--c-hot)}
.notice{position:sticky;top:0;z-index:2;margin:0;padding:.45rem 1rem;text-align:center;font-weight:600;
  font-size:.93rem;background:var(--c-yellow-wash)}
.brand{display:flex;gap:.5rem;align-items:baseline;margin:0;padding-bottom:.5rem;color:var(--c-quiet);
  border-bottom:1px solid var(--c-rule)}
.brand b{color:var(--c-link);font-size:1.15rem}
.brand time{margin-left:auto}
.warning,.safe,.dangers,.empty{margin:.8rem 0;padding:.6rem 1rem;border-radius:6px}
.warning{background:var(--c-yellow-wash)}
.safe{background:var(--c-green-wash);color:var(--c-green);font-weight:600}
.empty{background:var(--c-panel);color:var(--c-quiet);padding:1.2rem 1rem}

.equation{display:flex;gap:1.8rem;margin:1.1rem 0 .9rem}
.equation div{flex:1;position:relative;min-width:0;padding:.7rem 1rem;border-radius:6px;background:var(--c-panel)}
.equation div>*{display:block}
.equation b{font-size:1.75rem;line-height:1.25;letter-spacing:-.02em;white-space:nowrap}
.equation small{font-size:.8rem}
.equation .saving{background:var(--c-hot-wash)}
.saving b{color:var(--c-hot)}
.less:before,.after:before{content:"\2212";position:absolute;right:100%;top:50%;width:1.8rem;
  transform:translateY(-50%);text-align:center;font-size:1.3rem;color:var(--c-quiet)}
.after:before{content:"="}
.dangers{background:var(--c-red-wash);border-left:4px solid var(--c-red)}
#summary h2{font-size:1.1rem;margin:0 0 .2rem}
#summary .dangers h2{color:var(--c-red);font-size:1rem;margin:0}
.dangers ul{margin:0;padding:0;list-style:none}
.dangers li{margin-top:.3rem}
.dangers p,td p{margin:0}
.dangers a,#savings a{margin-right:.2rem;color:inherit;font-weight:600;text-decoration-color:var(--c-rule);text-underline-offset:3px}
.dangers span{color:var(--c-quiet);font-size:.87rem}
.brief{font-size:.9rem}
.panels{display:grid;grid-template-columns:minmax(0,8fr) minmax(0,5fr);gap:0 2.8rem}
.panels>div>div{margin-top:1.1rem}
#savings tbody:not(.others) .n{font-weight:600;color:var(--c-hot)}
#owners td:first-child{width:34%}
#owners .short{white-space:nowrap;overflow:hidden;text-overflow:ellipsis;contain:inline-size}
#owners th:last-child:before{content:"";display:inline-block;width:.8em;height:.8em;margin-right:.4em;
  border-radius:2px;background:var(--c-spare)}
#owners td:nth-child(2),#bill td:nth-child(2){width:26%}
#bill td:first-child{white-space:nowrap}
.basis{margin-top:1.2rem;font-size:.8rem}

table{width:100%;border-collapse:collapse;font-size:.93rem}
th,td{padding:.35rem .5rem;border-bottom:1px solid var(--c-rule);text-align:left;vertical-align:baseline}
tr>:first-child{padding-left:0}
tr>:last-child{padding-right:0}
tr{break-inside:avoid}
th{color:var(--c-quiet);font-size:.8rem;font-weight:400;overflow-wrap:normal}
.n{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}
td.w{overflow-wrap:normal}
.others{color:var(--c-quiet)}
tfoot{display:table-row-group;font-weight:700;break-before:avoid}
tfoot td{border-top:1px solid var(--c-quiet);border-bottom:0}
.scroll{overflow-x:auto;padding:4px;margin:-4px}
.grid td:first-child{min-width:7rem}
#tables td:first-child{width:27%}
#tables td.w:not(.n){font-size:.82rem}
td small{display:block;font-size:.75rem}
.grid:has(.unfold :checked) .rest{display:table-row-group}
.grid:has(.unfold :checked) .others{display:none}
.unfold{display:inline-block;margin:.5rem 0;color:var(--c-link);cursor:pointer}
.controls{display:flex;flex-wrap:wrap;gap:.5rem;align-items:center;margin:.6rem 0}
button,input,select{font:inherit;font-size:.87rem;color:inherit;background:var(--c-paper);max-width:100%;
  border:1px solid var(--c-quiet);border-radius:5px;padding:.25rem .7rem}
button,summary{cursor:pointer}
button{white-space:nowrap}
::placeholder{color:var(--c-quiet)}
input[type=search]{flex:0 1 20rem}
th button{text-align:inherit;border:0;padding:0;background:none;font-size:inherit}
th button:after{content:"\2195";margin-left:.2em;opacity:.55}
[aria-sort] button{color:var(--c-ink);font-weight:600}
[aria-sort=ascending] button:after{content:"\2191";opacity:1}
[aria-sort=descending] button:after{content:"\2193";opacity:1}

#detail{margin-top:2.5rem}
nav{display:flex;flex-wrap:wrap;gap:.3rem 1.3rem;padding:.7rem 1rem;border-radius:6px;background:var(--c-panel)}
#detail section,main>section+section,header+section{margin-top:2.4rem}
#notes p{font-size:.9rem}
.cost{display:inline-block;height:.7rem;min-width:1px;border-radius:2px;
  background:linear-gradient(to left,var(--c-spare) var(--part),var(--c-needed) 0)}
#teams td:nth-child(2),#locations td:nth-child(2){width:20%}
.bar{display:flex;height:.7rem;min-width:5rem;border-radius:2px;overflow:hidden}
.whole .bar{height:1.6rem;margin:.8rem 0;border-radius:4px}
.legend{display:flex;flex-wrap:wrap;gap:0 1rem}
.swatch i{display:inline-block;width:.75em;height:.75em;margin-right:.4em;border-radius:2px}
.swatch .applied{width:0;border-left:2px dashed var(--c-ink);border-radius:0}
figure{break-inside:avoid}
.axis{display:flex;justify-content:space-between;gap:1rem;margin:.1rem 0}
.trend{display:block;width:100%;height:7.5rem;margin-top:.3rem;overflow:visible}
.trend line{stroke:var(--c-ink);stroke-width:1.5;stroke-dasharray:4 3;vector-effect:non-scaling-stroke}
.chart{display:flex;align-items:flex-end;height:10rem;margin-top:.5rem;border-bottom:1px solid var(--c-quiet)}
.chart div{display:flex;flex:1;flex-direction:column-reverse;border-right:1px solid var(--c-paper)}

.treemap{position:relative;aspect-ratio:826/380;margin:.6rem -3px;break-inside:avoid}
.plot,.tile{position:absolute;inset:var(--at-wide);overflow:hidden}
.plot{display:flex;flex-direction:column;margin:3px}
.plot p{display:flex;gap:.5rem;margin:0;padding:0 2px 1px;font-size:.87rem;white-space:nowrap}
.plot span{overflow:hidden;text-overflow:ellipsis}
.plot div{position:relative;flex:1}
.tile{margin:1px;border-radius:3px;color:inherit;text-decoration:none;font-size:.82rem;line-height:1.25;
  background:linear-gradient(to top,var(--c-tile-spare) var(--part),var(--c-tile) 0)}
.tile:hover,.tile:focus-visible{outline:2px solid var(--c-ink);outline-offset:-2px}
.tile>*{display:block;padding:0 .4rem;white-space:nowrap;overflow:hidden;text-overflow:ellipsis}
.tile span{padding-top:.3rem}
#map .needed{background:var(--c-tile)}
#map .spare{background:var(--c-tile-spare)}
@media print,(width>900px){
  [data-wide=none]>:not(div),[data-wide=name]>b,[data-wide=name]>p b{display:none}
}

.finding{margin:1rem 0;padding:.9rem 1.1rem;border:1px solid var(--c-rule);border-radius:6px}
.finding h3{display:flex;flex-wrap:wrap;gap:.2rem .7rem;align-items:baseline;margin:0}
.finding h3 b{margin-left:auto;white-space:nowrap}
.finding h3+p{break-after:avoid}
.finding td{padding-block:.6rem}
.finding th:only-child{display:none}
.finding tbody:first-of-type{border-top:1px solid var(--c-rule)}
.finding td p,.finding ul{margin:.25rem 0}
.finding tbody:last-child tr:last-child td{border:0;padding-bottom:0}
.tag{padding:.05rem .5rem;border-radius:4px;font-size:.78rem;text-transform:capitalize;
  color:var(--c-quiet);background:var(--c-panel)}
.danger{color:var(--c-red);background:var(--c-red-wash)}
.waste{color:var(--c-hot);background:var(--c-hot-wash)}
.code{display:flex;gap:.6rem;align-items:baseline;margin:.4rem 0;padding:.35rem .4rem .35rem .7rem;
  border-radius:5px;background:var(--c-panel)}
pre,code{font:.85rem/1.5 ui-monospace,Menlo,Consolas,monospace}
pre{flex:1;margin:0;white-space:pre-wrap}
.empty code,.quiet code,.basis a{white-space:nowrap}
summary{color:var(--c-link);font-size:.87rem}

.needed,.live,.data{background:var(--c-needed);fill:var(--c-needed)}
.spare,.cleanable,.metadata_table{background:var(--c-spare);fill:var(--c-spare)}
.retained{background:#9cc3e6}.metadata,.timeline{background:#3d9c94}.other{background:#a3aeba}
.pending,.markers{background:#f2cd4f}.orphaned,.table_config{background:#9467bd}
.noncurrent,.partition_listing{background:#cf4a41}.delete_markers{background:#eb9fb4}
.incomplete_uploads{background:#94603a}

@media screen and (max-width:900px){
  main{padding:1rem 16px 3rem}
  .panels{display:block}
  .equation{flex-direction:column;gap:.4rem}
  .equation div{display:grid;grid-template-columns:1fr auto;gap:0 .6rem;align-items:center;padding:.55rem .8rem}
  .equation b{font-size:1.35rem}
  .equation small{grid-column:1/-1}
  .less:before,.after:before{display:none}
  .less b:before{content:"\2212"}
  .after b:before{content:"= "}
  .treemap{aspect-ratio:auto;height:560px}
  .plot,.tile{inset:var(--at-tall)}
  [data-tall=none]>:not(div),[data-tall=name]>b,[data-tall=name]>p b{display:none}
}
@media screen and (max-width:640px){
  h1{font-size:1.45rem}
  .w{display:none}
  th.n,th button{white-space:normal}
  #owners td:first-child{width:45%}
  #owners th:last-child:before{display:none}
  #tables td:first-child{width:auto}
  .notice{font-size:.8rem}
  .short a+span{display:block}
  input[type=search]{flex-grow:1}
  .chart div{border:0}
  .finding{padding:.7rem}
  .finding th{display:none}
  .finding tbody td{display:block;padding-inline:0}
  .finding tbody td:not(:last-child){border:0;padding-bottom:0}
  .finding tfoot tr{display:flex;justify-content:space-between}
  .finding tfoot td{border:0}
}
@page{margin:11mm 12mm 13mm;
  @bottom-left{font:bold 7pt system-ui,sans-serif}
  @bottom-right{content:counter(page);font:8pt system-ui,sans-serif}}
@media print{
  :root{font-size:10.5px}
  main{max-width:none;padding:0}
  .notice{position:static;margin-bottom:.8rem;border-radius:6px}
  .notice,.brief{display:-webkit-box;-webkit-box-orient:vertical;-webkit-line-clamp:2;overflow:hidden}
  .short{white-space:nowrap;overflow:hidden;text-overflow:ellipsis}
  td .short{contain:inline-size}
  #savings td:first-child{width:100%}
  h1{font-size:1.65rem}
  .equation b{font-size:1.55rem}
  .panels{column-gap:2rem}
  #detail{margin:0;break-before:page}
  #detail nav+section{margin:0}
  nav,.controls>:not(span),.unfold,.code button,details:not([open]),th button{display:none}
  th:after{content:attr(data-label)}
  a{text-decoration:none}
  .scroll{overflow:visible}
  #teams,#locations,#storage,#requests{break-inside:avoid}
  .grid table{font-size:.85rem}
}
)css";

}  // namespace lowtide
