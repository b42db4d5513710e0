import { parse, redraw } from "./redraw.js";

export function showOutcome() {
  document.querySelector("[data-outcome]")?.scrollIntoView({ block: "nearest" });
}

// The console never sends a secret back, so this form stays on the page with its secrets and only its messages change.
async function postInBackground(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  button?.classList.add("btn-loading");
  try {
    const answer = await fetch(location.href, { method: "POST", body, headers: { "X-Background": "1" } });
    if (answer.status === 204) return location.assign(answer.headers.get("Location"));
    const fresh = parse(await answer.text()).getElementById(form.getAttribute("id"));
    if (!fresh) return form.submit();
    redraw(form, fresh);
    showOutcome();
  } catch {
    form.submit();
  } finally {
    button?.classList.remove("btn-loading");
  }
}

document.addEventListener("submit", (event) => {
  if (event.target.hasAttribute("data-background")) {
    event.preventDefault();
    postInBackground(event.target, event.submitter);
  } else if (event.submitter?.matches(".btn")) {
    event.submitter.classList.add("btn-loading");
  }
});
addEventListener("pageshow", () => document.querySelector(".btn-loading")?.classList.remove("btn-loading"));

const filters = document.querySelector("[data-filters]");
filters?.addEventListener("change", (event) => event.target.matches("select") && filters.requestSubmit());
filters?.addEventListener("formdata", ({ formData }) => {
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
