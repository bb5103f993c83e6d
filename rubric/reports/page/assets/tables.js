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

// `position: sticky` follows the nearest box that scrolls, and a table that is too wide has its own. Its header is moved here.
function moveHeaders() {
  const limit = document.querySelector("nav").offsetHeight;
  for (const box of document.querySelectorAll(".scroll")) {
    const head = box.querySelector("thead");
    const { top, height } = box.getBoundingClientRect();
    const offset = box.classList.contains("fits") ? 0 : Math.min(limit - top, height - head.offsetHeight);
    head.style.translate = offset > 0 ? `0 ${Math.floor(offset)}px` : "";
  }
}

function stickHeaders() {
  const boxes = [...document.querySelectorAll(".scroll")];
  const measure = () => {
    for (const box of boxes) box.classList.toggle("fits", box.firstElementChild.offsetWidth <= box.clientWidth + 1);
    moveHeaders();
  };
  const observer = new ResizeObserver(() => requestAnimationFrame(measure));
  for (const box of boxes) [box, box.firstElementChild].forEach((node) => observer.observe(node));
  addEventListener("scroll", moveHeaders);
}
