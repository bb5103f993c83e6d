// The controls and the headers of the tables.

function setUpTable(table) {
  const [filter, more] = [table.querySelector("input"), table.querySelector(".more")];
  if (!filter) return;
  let expanded = false;
  const refresh = () => {
    const wanted = filter.value.toLowerCase();
    for (const row of table.querySelectorAll("tbody tr")) {
      const content = () => [...row.querySelectorAll(".label, .text")].map((cell) => cell.textContent).join(" ");
      row.hidden = wanted ? !content().toLowerCase().includes(wanted) : !expanded && row.classList.contains("beyond");
    }
    if (more) more.hidden = expanded || Boolean(wanted);
  };
  filter.addEventListener("input", refresh);
  more?.addEventListener("click", () => {
    expanded = true;
    refresh();
  });
}

// A header sticks to the nearest box that scrolls. So only a table that is too wide gets a box of its own.
function stickHeaders() {
  const observer = new ResizeObserver((entries) =>
    requestAnimationFrame(() => {
      for (const { target } of entries) {
        const box = target.closest(".scroll");
        box.classList.toggle("fits", box.firstElementChild.offsetWidth <= box.clientWidth + 1);
      }
    }),
  );
  document.querySelectorAll(".scroll, .scroll > table").forEach((node) => observer.observe(node));
}
