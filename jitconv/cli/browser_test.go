package cli_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	. "github.com/jitconv/jitconv/jitconv/internal/testing/testenv"
)

// A browser is Chromium, used as a person would: with the mouse and the keys.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	Need(t, "chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath("chromium"), chromedp.NoSandbox,
		chromedp.WindowSize(1400, 1000), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(time.Minute))
	ctx, expire := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		quit()
		expire()
	})
	Check(t, chromedp.Do(ctx))
	return &browser{t, ctx}
}

// complaints returns what gives all that pages have written to the console until then, such as uncaught errors.
func (b *browser) complaints() func() []string {
	ctx, stop := context.WithCancel(b.ctx)
	messages, all := chromedp.Console(ctx), make(chan []string)
	go func() {
		var texts []string
		for message, err := range messages {
			if err == nil {
				texts = append(texts, fmt.Sprint(message))
			}
		}
		all <- texts
	}()
	return func() []string {
		stop()
		return <-all
	}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	Check(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	Check(b.t, err)
	return result
}

func (b *browser) await(condition string) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.Poll[bool]("Boolean("+condition+")", chromedp.WithPollingTimeout(time.Minute)))
	Check(b.t, err)
}

// open shows the page that jitconv view makes of its arguments.
func (b *browser) open(args ...string) {
	b.t.Helper()
	dir := NewDir(b.t)
	dir.Run("jitconv", append([]string{"view", "-o", "page.html"}, args...)...)
	b.do(chromedp.Navigate("file://" + dir.Path("page.html")))
	b.await(`document.querySelector("#legend li")`)
}

// texts returns that of each element that a selector matches.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll(%q)].map((e) => e.textContent)`, selector)
}

type rectangle struct{ X, Y, Width, Height float64 }

// locate returns the place of the first element that a selector matches, and whose text holds text.
func (b *browser) locate(selector, text string) rectangle {
	b.t.Helper()
	return evaluate[rectangle](b, `[...document.querySelectorAll(%q)].find((e) => e.textContent.includes(%q)).getBoundingClientRect().toJSON()`, selector, text)
}

func (b *browser) click(selector, text string) {
	b.t.Helper()
	r := b.locate(selector, text)
	b.do(chromedp.MouseClickXY(r.X+r.Width/2, r.Y+r.Height/2))
}

func (b *browser) hover(selector, text string) {
	b.t.Helper()
	r := b.locate(selector, text)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, r.X+r.Width/2, r.Y+r.Height/2))
}

// drag moves the mouse over an element, between two fractions of its width.
func (b *browser) drag(selector string, from, to float64) {
	b.t.Helper()
	r := b.locate(selector, "")
	at := func(kind input.DispatchMouseEventType, fraction float64) chromedp.Action[chromedp.Void] {
		return chromedp.MouseEvent(kind, r.X+fraction*r.Width, r.Y+r.Height/2, chromedp.ButtonLeft, chromedp.ClickCount(1))
	}
	b.do(at(input.DispatchMouseEventTypeMousePressed, from), at(input.DispatchMouseEventTypeMouseMoved, to),
		at(input.DispatchMouseEventTypeMouseReleased, to))
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}
