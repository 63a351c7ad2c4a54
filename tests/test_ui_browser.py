"""The page in Chromium. One test, because a launch costs more than all that is done with it."""

from playwright.sync_api import expect

from runner.journal.store import Journal
from runner.web import standalone
from runner.web.server import serving
from support.browser import HOSTILE, chromium
from support.project import shell, write

SPEC = {
    "goal": "Write a.txt",
    "checks": [{"shell": "grep ready a.txt"}],
    "handoff": [{"when": "after_subgoal", "message": "Have a look."}],
    "audit": {"sample": 1},
}
MAKER = [
    {"text": HOSTILE, "calls": [shell("until test -e ../go; do sleep 0.05; done")]},
    write("a.txt", f"ready {HOSTILE}\n"),
    "Done.",
]
WHITE, DARK = "rgb(255, 255, 255)", "rgb(24, 27, 34)"


def test_a_person_watches_steers_approves_and_audits_a_run(project):
    project.spec(SPEC, maker=MAKER)
    with serving() as served, chromium() as page:
        faults, asked = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
        page.on("request", lambda request: asked.append(request.url))
        try:
            watch(project, page, served.url)
        finally:
            (project.base / "go").touch()
        see_it_halt(page)
        approve(project, page)
        audit(project, page)
        use_a_phone_in_the_dark(page, served.url)
        see_a_refusal_once(page, served.url)
        assert all(url.startswith(served.url) for url in asked)
        open_the_file(project, page)
        assert faults == []


def watch(project, page, url):
    page.goto(url)
    expect(page.get_by_text("No runs yet")).to_be_visible()
    project.start("spec.yaml", "--id", "one")
    expect(page.locator("#run-one")).to_contain_text("running")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    page.locator("#step-1 > summary").click()
    page.locator("#call-1 > summary").click()
    expect(page.locator("#call-1 .inside")).to_contain_text(HOSTILE)
    page.get_by_label("Guidance for the maker").fill("Keep it short.")
    page.get_by_role("button", name="Steer").click()
    expect(page.locator("#toast")).to_contain_text("next turn")
    page.get_by_label("Guidance for the maker").press_sequentially("half a tho")
    page.evaluate("scrollTo(0, 40)")


def see_it_halt(page):
    expect(page.locator("h1")).to_contain_text("waiting")
    expect(page.locator("#call-1 .inside")).to_contain_text("result: ok")
    expect(page.locator("#call-1 .inside")).to_be_visible()
    expect(page.locator("#step-1 .verdict")).to_contain_text("pass")
    expect(page.get_by_role("img", name="Progress: step 1: 100%")).to_be_visible()
    typed = page.get_by_label("Guidance for the maker")
    expect(typed).to_be_focused()
    expect(typed).to_have_value("half a tho")
    assert page.evaluate("scrollY") >= 40
    page.locator("#call-2 > summary").click()
    expect(page.locator("#prompt-2")).to_contain_text("says: Keep it short.")


def approve(project, page):
    page.keyboard.press("2")
    expect(page.locator("#handoff-one-h1")).to_contain_text("Have a look.")
    expect(page.locator("tr.added")).to_contain_text(HOSTILE)
    assert page.locator("main img, main script").count() == 0
    assert page.title() == "(1) Inbox · looprun"
    page.get_by_role("button", name="Revise").click()
    expect(page.get_by_role("alert")).to_contain_text("say what the maker should change")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("No run is waiting")).to_be_visible()
    expect(page.get_by_role("link", name="Audits 1")).to_be_visible()
    assert project.cli("show", "one", "--json")["status"] == "passed"


def audit(project, page):
    page.keyboard.press("3")
    expect(page.locator("#audit-one")).to_contain_text("Write a.txt")
    page.get_by_label("What you found").fill("It holds markup.")
    page.get_by_role("button", name="False pass").click()
    expect(page.locator("#rate")).to_contain_text("1 of 1 audited run passed falsely")
    found = project.cli("show", "one", "--json")
    assert (found["audit"], found["audit_note"]) == ("bad", "It holds markup.")


def use_a_phone_in_the_dark(page, url):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    expect(page.locator(".bar")).to_have_css("background-color", DARK)
    page.keyboard.press("t")
    for path in ("stats", "runs/one?step=1", ""):
        page.goto(url + path)
        expect(page.locator(".bar")).to_have_css("background-color", WHITE)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.keyboard.press("/")
    page.keyboard.type("2 others")
    expect(page.get_by_text("No run matches")).to_be_visible()
    expect(page.get_by_label("Search")).to_have_value("2 others")


def see_a_refusal_once(page, url):
    page.goto(f"{url}runs/other")
    expect(page.locator("#trouble")).to_contain_text("there is no run")
    expect(page.locator("#trouble")).to_be_hidden()
    expect(page.locator("main")).to_contain_text("there is no run")


def open_the_file(project, page):
    file = project.base / "run.html"
    with Journal() as journal:
        file.write_text(standalone.render(journal, "one"), encoding="utf-8")
    page.goto(file.as_uri())
    expect(page.locator("#totals")).to_have_css("background-color", DARK)
    expect(page.locator("#call-1")).to_contain_text(HOSTILE)
    assert page.title() == "work: passed · looprun"
