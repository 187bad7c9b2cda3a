// The reader's choices. The address keeps them, so that a view can be reloaded and shared.

const CHOICES = new Map(new URLSearchParams(location.hash.slice(1)));
let pendingSave;

function saveChoices() {
  // A frame in a notebook has no address of its own.
  if (location.protocol !== "about:") history.replaceState(null, "", `#${new URLSearchParams([...CHOICES])}`);
}

/** @param {Pick<Control, "key" | "first" | "resets">} control @param {string} value */
function choose({ key, first, resets = [] }, value, isFrequent = false) {
  if (value === first) CHOICES.delete(key);
  else CHOICES.set(key, value);
  resets.forEach((other) => CHOICES.delete(other.key));
  // Browsers limit how often the address may change.
  clearTimeout(pendingSave);
  if (isFrequent) pendingSave = setTimeout(saveChoices, 300);
  else saveChoices();
}

addEventListener("hashchange", () => location.reload());
