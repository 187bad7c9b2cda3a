// The shapes that the scripts share. `tsc` checks them; the page does not hold this file.

declare const Plotly: any;
/** What `chainsim_report::page` was given. */
declare const DATA: { folders: any[]; meanings: Record<string, string> };

interface Estimate { mean: number | null; ci95?: number[] | null }

/** A figure of the whole run, of a window or of a node. */
interface FigureName { metric: string; window?: string; node?: string }
/** The same in a sweep, with an estimate for each point. */
interface SweepFigure extends FigureName { values: (Estimate & { runs?: number })[] }

/** A setting that a sweep varies. `values` are in `unit`, if all labels are quantities. */
interface SweepAxis { name: string; title: string; labels: string[]; unit?: string; values?: number[] }

/** The present value of a control. */
type Get = (control: Control) => string;

/** Something that a reader can choose. Its value is a text, so that the address can keep it. */
interface Control {
  key: string;
  label: string;
  first: string;
  /** A menu has them: each is a text and a value. */
  options?: (get: Get) => string[][];
  kind?: "number" | "stepper" | "player" | "view";
  /** For a stepper or a player: how many places there are, and what to say of the present one. */
  count?: (get: Get) => number;
  status?: (get: Get) => string;
  /** Where a player stands. */
  place?: (get: Get) => number;
  /** The controls that go back to their first value when this one changes. */
  resets?: Control[];
  isHidden?: (get: Get) => boolean;
}

/** A chart as it is drawn for some choices. */
interface Picture {
  title: string;
  /** The node, the window and the held values. An export shows them under the title. */
  subject?: string;
  note?: string;
  traces: any[];
  layout: any;
  /** What to save as CSV, if not the traces. */
  table?: () => any[][];
}

interface Chart {
  id: string;
  make: (get: Get) => Picture;
  controls?: Control[];
  isWide?: boolean;
  height?: number;
  /** The axes that have a switch for a log scale. */
  logs?: string;
}

interface Sheet { title?: string; header: string[]; rows: () => string[][]; isFolded?: boolean; note?: string }

interface Section {
  title: string;
  note?: string;
  /** They hold for all its charts. */
  controls?: Control[];
  charts?: (Chart | null)[];
  sheets?: Sheet[];
  command?: string;
  scenario?: string;
}

interface Finding { kind: string; text: string; where?: string }

interface Page {
  title: string;
  purpose?: string;
  facts: string;
  /** What happened, in plain sentences. */
  answer: string[];
  findings: Finding[];
  tiles?: { name: FigureName; estimate: Estimate }[];
  /** A table for the first screen. */
  ranking?: Sheet;
  sections: Section[];
}
