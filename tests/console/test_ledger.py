"""The ledger in the console."""

import csv

from playwright.sync_api import expect

from tests.support.bank import pays
from tests.support.databases import sql


def test_a_viewer_downloads_a_month_that_has_an_erased_write(bank, visit, page, database):
    api = bank({"summary": "Pay {amount} für {account}"})
    times = {"early": 1764547199.5, "erased": 1764547200, "kept": 1767225599.5, "late": 1767225600}
    for user, time in times.items():
        pays(api, 5, user)
        sql(database, f"UPDATE ledger SET created_at = {time} WHERE user_id = '{user}'")
    api.delete("/users/erased").raise_for_status()
    visit(api.with_new_key(role="viewer"), "/health")
    page.get_by_label("Every write of a month").fill("2025-12")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert download.value.suggested_filename == "writes-2025-12.csv"
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(each["created_at"], each["user"], each["summary"]) for each in rows] == [
        ("2025-12-31 23:59:59", "kept", "Pay 5 für A"),
        ("2025-12-01 00:00:00", "", ""),
    ]


def test_a_download_that_fails_says_so(console, page):
    main = console("/health")
    page.route("**/writes?*", lambda route: route.abort())
    page.get_by_role("button", name="Download CSV").click()
    expect(main.get_by_role("alert")).to_have_text("The service cannot be reached.")
