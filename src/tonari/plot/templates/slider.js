const slider = document.getElementById("k");
const pictures = [...document.querySelectorAll("#boundaries img")];

function show() {
  pictures.forEach((picture, at) => { picture.hidden = at !== slider.valueAsNumber; });
  const words = pictures[slider.valueAsNumber].dataset.words;
  document.getElementById("k-shown").textContent = words;
  slider.setAttribute("aria-valuetext", words);
}

if (slider) {
  slider.addEventListener("input", show);
  show();
}
