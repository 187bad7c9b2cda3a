// Colours, and lines that differ in grey too.

// The palettes are Okabe and Ito's, which readers with any common colour blindness can tell apart.
const THEMES = {
  light: {
    page: "#f6f7f9", card: "#ffffff", ink: "#1b2028", soft: "#566070", line: "#dde1e7", accent: "#0072b2", alarm: "#b23c00", "alarm-back": "#fdf0e7",
    palette: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444", "#a39700"],
  },
  dark: {
    page: "#111419", card: "#1b2028", ink: "#e8ebf0", soft: "#a3adbb", line: "#343c48", accent: "#56b4e9", alarm: "#ff9955", "alarm-back": "#35231a",
    palette: ["#56b4e9", "#f0823c", "#2bc49a", "#e096c0", "#f0c040", "#3d8ed0", "#cccccc", "#f0e442"],
  },
};
const DASHES = ["solid", "9px,5px", "2px,4px", "10px,4px,2px,4px", "15px,7px", "5px,7px", "2px,4px,2px,9px"];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "triangle-down", "cross", "x", "star", "pentagon", "hourglass", "bowtie"];

/** What pictures are made for. The view changes it. */
const LOOK = { theme: THEMES.light, isNarrow: false };

/** @param {number} index */
function colour(index) {
  return LOOK.theme.palette[index % LOOK.theme.palette.length];
}

/** A later line has gaps and open marks, so an earlier one with the same values shows through. @param {number} index */
function lineStyle(index) {
  const symbol = SYMBOLS[index % SYMBOLS.length] + (index ? "-open" : "");
  return {
    line: { color: colour(index), width: index ? 1.8 : 2.4, dash: DASHES[index % DASHES.length] },
    marker: { symbol, size: index ? 9 : 6, line: { width: index ? 1.5 : 0 } },
  };
}
