// Copies a link or a token that is shown once: see templates/account/people_parts.html.

const field = document.getElementById("secret");

async function copy() {
  const copied = document.getElementById("copied");
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    copied.textContent = "Copied.";
  } catch {
    // Browsers offer no clipboard to pages on plain HTTP.
    copied.textContent = "Press Ctrl+C or ⌘C to copy it.";
  }
}

if (field) {
  field.select();
  document.getElementById("copy").addEventListener("click", copy);
}
