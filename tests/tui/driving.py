"""Using the app as a person does: by keys, and by what is on the screen."""

from textual.events import Key
from textual.keys import _character_to_key

from tests.fake_engine import until


async def press(app, *keys):
    """All at once, as keys arrive over a slow link. `<enter>` is one key; other text is typed."""
    for key in keys:
        if key.startswith("<") and key.endswith(">"):
            app.post_message(Key(key[1:-1], None))
        else:
            for character in key:
                app.post_message(Key(_character_to_key(character), character))
    reached = []
    app.call_later(reached.append, True)
    await until(lambda: reached)
    await app.keys_handled()


def screen(app):
    """Its text, with single spaces."""
    strips = app.screen._compositor.render_strips()
    return "\n".join(" ".join(strip.text.split()) for strip in strips)


async def see(app, *texts):
    try:
        await until(lambda: all(text in screen(app) for text in texts))
    except TimeoutError:
        raise AssertionError(f"never saw {texts} in\n{screen(app)}") from None


async def told(app, text):
    await until(lambda: any(text in notification.message for notification in app._notifications))
