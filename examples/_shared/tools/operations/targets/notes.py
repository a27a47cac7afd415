"""A desktop note editor: `python3 notes.py NOTE.json`.

It tells whoever started it where its controls are, as an accessibility API would, and when it has
saved. It takes no commands but those of the mouse and keyboard, and quits when its stdin closes.
"""

import json
import sys
import tkinter as tk
from pathlib import Path

file = Path(sys.argv[1])
note = {"title": "", "body": "", "revision": 0}
if file.exists():
    note = json.loads(file.read_text("utf-8"))


def announce(event):
    window.update()
    print(json.dumps(event), flush=True)


def save():
    note.update(title=title.get(), body=body.get("1.0", "end-1c"), revision=note["revision"] + 1)
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(note), "utf-8")
    draft.replace(file)
    status["text"] = f"Revision {note['revision']}"
    announce(note)


def centre(control):
    x = control.winfo_rootx() + control.winfo_width() // 2
    y = control.winfo_rooty() + control.winfo_height() // 2
    return [x, y]


window = tk.Tk(className="Notes")
window.geometry("480x320+0+0")
window.configure(padx=12, pady=12)
title = tk.Entry(window)
title.insert(0, note["title"])
title.pack(fill="x")
body = tk.Text(window, height=1, wrap="word")
body.insert("1.0", note["body"])
body.pack(fill="both", expand=True, pady=8)
status = tk.Label(window, text=f"Revision {note['revision']}")
status.pack(side="left")
button = tk.Button(window, text="Save", command=save)
button.pack(side="right")

window.tk.createfilehandler(sys.stdin, tk.READABLE, lambda *_: sys.exit())
window.wait_visibility()
window.focus_force()
window.update()
announce({"title": centre(title), "body": centre(body), "save": centre(button)})
window.mainloop()
