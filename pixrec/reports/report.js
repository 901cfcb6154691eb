"use strict";

const [byClass, bySplit] = ["class", "split"].map((id) => document.getElementById(id));

function filterGallery() {
  let shown = 0;
  for (const figure of document.querySelectorAll(".gallery figure")) {
    const hasClass = !byClass.value || figure.dataset.classes.split(" ").includes(byClass.value);
    figure.hidden = !hasClass || (bySplit.value !== "" && figure.dataset.split !== bySplit.value);
    shown += !figure.hidden;
  }
  document.getElementById("shown").textContent = shown;
}

function enlarge({ target }) {
  const dialog = document.querySelector("dialog");
  if (dialog.open) {
    dialog.close();
  } else if (target.matches("figure img")) {
    dialog.querySelector("img").src = target.src;
    dialog.querySelector("p").textContent = target.nextElementSibling.title;
    dialog.showModal();
  }
}

document.addEventListener("change", filterGallery);
document.addEventListener("click", enlarge);
document.addEventListener("keydown", (event) => event.key === "Enter" && enlarge(event));
