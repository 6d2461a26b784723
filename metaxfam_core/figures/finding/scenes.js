// The fourth scene: the last two families that were clicked are the viewer's pair.
(() => {
  const scene = document.getElementById("try-it");
  const { members, ranks } = JSON.parse(scene.dataset.pairs);
  const boxes = [...scene.querySelectorAll("input")];
  let picked = boxes.filter((box) => box.checked);

  scene.onchange = ({ target }) => {
    picked = [...picked.filter((box) => box !== target), target].filter((box) => box.checked).slice(-2);
    boxes.forEach((box) => (box.checked = picked.includes(box)));
    const holds = (pair) => pair.every((family) => boxes[family].checked);
    const at = members.findIndex(holds);
    const names = picked.map((box) => box.ariaLabel).join(" + ");
    scene.querySelector(".yours b").textContent = at === -1 ? "click two families" : names;
    for (const row of scene.querySelectorAll(".own")) {
      const rank = ranks[row.dataset.model][at];
      row.style.setProperty("--v", (rank ?? 0) / 100);
      row.querySelector("b").textContent = at === -1 ? "" : `${rank.toFixed(0)}%`;
    }
  };
})();
