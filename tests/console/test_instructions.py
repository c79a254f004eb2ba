from playwright.sync_api import expect


def test_an_owner_saves_instructions_and_restores_a_version(serve, model, visit, page, editable):
    api = serve(agent=editable)
    api.with_new_key(name="Eli").put(
        "/agents/support/instructions", json={"text": "Old", "note": "The first"}
    )
    main = visit(api.with_new_key(name="Dana"), "/instructions")
    page.get_by_label("Text").fill("New")
    page.get_by_label("Note").fill("Shorter")
    page.reload()
    page.get_by_role("button", name="Save a new version").click()
    expect(main.locator("article")).to_contain_text(["Dana", "Eli"])
    expect(main.locator("article")).to_contain_text(["ShorterNew", "The firstOld"])
    page.get_by_role("button", name="Restore version 1").click()
    expect(main).to_contain_text("Saved as version 3.")
    expect(page.get_by_label("Text")).to_have_value("Old")
    assert (api.ask()["instructions_version"], model.instructions) == (3, "Be brief. Old")

    page.get_by_label("Text").fill("Mine")
    api.with_new_key(name="Eli").put("/agents/support/instructions", json={"text": "Never refund over 50."})
    page.get_by_role("button", name="Save a new version").click()
    expect(main).to_contain_text("Not saved: Eli has saved a version since.")
    expect(page.get_by_label("Text")).to_have_value("Mine")
    assert api.ask()["instructions_version"] == 4
