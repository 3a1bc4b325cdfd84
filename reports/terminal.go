package reports

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/tutti-hpc/tutti/internal/output"
)

const (
	leastWidth  = 80
	proseWidth  = 100 // longer lines are hard to read
	longestName = 18  // that a column keeps on one line
	indent      = "  "
)

var escapeCodes = map[tone]string{toneNoise: "2", toneLoss: "31", toneTotal: "1"}

type terminal struct {
	strings.Builder
	colour bool
	width  int
}

func (d document) writeTerminal(w io.Writer, opts Options) error {
	t := &terminal{colour: opts.Colour, width: max(opts.width, leastWidth)}
	t.paragraph("", "", d.subtitle, toneTotal)
	for _, p := range d.parts {
		if t.Len() > 0 {
			t.WriteString("\n")
		}
		t.paragraph("", "", p.heading, toneTotal)
		t.paragraph("", "", p.text, "")
		for i, table := range p.tables {
			for j, columns := range table.pieces(t.width) {
				if i+j > 0 || p.text != "" {
					t.WriteString("\n")
				}
				if err := t.table(columns); err != nil {
					return err
				}
			}
			t.paragraph(indent, indent, table.more, toneNoise)
		}
		for _, bullet := range p.bullets {
			t.paragraph(indent+"- ", indent+"  ", bullet, "")
		}
		for _, step := range p.steps {
			t.step(splitStep(step))
		}
	}
	_, err := io.WriteString(output.Raw(w), t.String()) // the only codes in it are the colours
	return err
}

func (t *terminal) paint(text string, emphasis tone) string {
	if code := escapeCodes[emphasis]; t.colour && code != "" && text != "" {
		return "\x1b[" + code + "m" + text + "\x1b[0m"
	}
	return text
}

func (t *terminal) paragraph(first, rest, text string, emphasis tone) {
	for _, line := range wrap(output.Line(text), min(t.width, proseWidth)-len(first)) {
		fmt.Fprintln(t, first+t.paint(line, emphasis))
		first = rest
	}
}

// step never breaks a command, so that it can be copied.
func (t *terminal) step(text, command string) {
	if line := strings.TrimRight(indent+text+" "+command, " "); twwidth.Width(line) <= t.width {
		fmt.Fprintln(t, line)
		return
	}
	t.paragraph(indent, indent, text, "")
	if command != "" {
		fmt.Fprintln(t, indent+indent+command)
	}
}

func (t *terminal) table(columns []column) error {
	widths := squeeze(columns, t.width)
	var out strings.Builder
	var alignment tw.Alignment
	var header []string
	for i, c := range columns {
		header = append(header, strings.Join(wrap(c.name, widths[i]), "\n"))
		alignment = append(alignment, map[bool]tw.Align{true: tw.AlignRight, false: tw.AlignLeft}[c.numeric])
	}
	printer := tablewriter.NewTable(&out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Settings: tw.Settings{Separators: tw.SeparatorsNone, Lines: tw.Lines{ShowHeaderLine: tw.On}},
		})),
		tablewriter.WithAlignment(alignment), tablewriter.WithTrimSpace(tw.Off), tablewriter.WithTrimLine(tw.Off),
		tablewriter.WithHeaderAutoFormat(tw.Off), tablewriter.WithHeaderAutoWrap(tw.WrapNone), tablewriter.WithRowAutoWrap(tw.WrapNone))
	printer.Header(header)
	for _, row := range transpose(columns) {
		texts := make([]string, len(row))
		for i, c := range row {
			lines := wrap(c.text, widths[i])
			for j := range lines {
				lines[j] = t.paint(lines[j], c.tone)
			}
			texts[i] = strings.Join(lines, "\n")
		}
		if err := printer.Append(texts); err != nil {
			return err
		}
	}
	if err := printer.Render(); err != nil {
		return err
	}
	for line := range strings.Lines(out.String()) {
		if strings.HasPrefix(line, "──") {
			line = " " + t.paint(strings.TrimSpace(strings.TrimPrefix(line, "──")), toneNoise)
		}
		fmt.Fprintln(t, strings.TrimRight(" "+line, " \n"))
	}
	return nil
}

// pieces splits a table that is too wide between its groups of columns.
func (t table) pieces(width int) [][]column {
	pieces := [][]column{t.groups[0]}
	for _, group := range t.groups[1:] {
		last := &pieces[len(pieces)-1]
		if wider := slices.Concat(*last, group); len(*last) == len(t.groups[0]) || span(naturalWidths(wider)) <= width {
			*last = wider
		} else {
			pieces = append(pieces, slices.Concat(t.groups[0], group))
		}
	}
	return pieces
}

// naturalWidths lets a long name over short numbers take a second line.
func naturalWidths(columns []column) []int {
	widths := make([]int, len(columns))
	for i, c := range columns {
		for _, line := range wrap(c.name, longestName) {
			widths[i] = max(widths[i], twwidth.Width(line))
		}
		for _, cell := range c.cells {
			widths[i] = max(widths[i], twwidth.Width(cell.text))
		}
	}
	return widths
}

func span(widths []int) (total int) {
	for _, w := range widths {
		total += len(indent) + max(w, 1)
	}
	return total
}

// squeeze narrows the widest columns until all fit. It breaks a word, which may be one to copy, only if it must.
func squeeze(columns []column, width int) []int {
	widths, words := naturalWidths(columns), make([]int, len(columns))
	for i, c := range columns {
		widths[i], words[i] = min(widths[i], width), c.longestWord()
	}
	for _, least := range [][]int{words, make([]int, len(columns))} {
		for span(widths) > width {
			widest := -1
			for i, w := range widths {
				if w > least[i] && (widest < 0 || w > widths[widest]) {
					widest = i
				}
			}
			if widest < 0 {
				break
			}
			widths[widest]--
		}
	}
	return widths
}

// longestWord is at most longestName, so that a long choice or path does not crush the other columns.
func (c column) longestWord() (longest int) {
	for _, cell := range c.cells {
		for word := range strings.FieldsSeq(cell.text) {
			longest = max(longest, twwidth.Width(word))
		}
	}
	return min(longest, longestName)
}

// unit stays on the line of its number.
var unit = regexp.MustCompile(`^ ([KMGT]iB|B|[nµm]s|ranks?|hosts?)\b`)

// wrap breaks text after a space or a comma where it can, and anywhere if it must.
func wrap(text string, width int) (lines []string) {
	for text != "" {
		end, lastBreak, used := len(text), 0, 0
		for i, r := range text {
			if used += twwidth.Width(string(r)); used > width && i > 0 && r != ' ' {
				end = cmp.Or(lastBreak, i)
				break
			}
			if r == ' ' && !unit.MatchString(text[i:]) || r == ',' {
				lastBreak = i + 1
			}
		}
		lines = append(lines, strings.TrimRight(text[:end], " "))
		text = text[end:]
	}
	return lines
}
