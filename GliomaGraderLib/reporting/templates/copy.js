{
  const button = document.getElementById("copy");
  const summary = document.getElementById("summary");
  if (button) {
    button.hidden = false;
    button.addEventListener("click", () => {
      // The newer clipboard interface is missing on pages that a hospital serves without TLS.
      getSelection().selectAllChildren(summary);
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    });
  }
}
