// The operator's token. It lasts as long as a tab of the console is open, and is never a cookie or on disk.

const tabs = new BroadcastChannel("sluicegate");
const ASK_MS = 250;

export const token = () => sessionStorage.getItem("token");
export const keepToken = (value) => sessionStorage.setItem("token", value.trim());
export const dropToken = () => sessionStorage.removeItem("token");

/** A fragment never reaches a server or its logs. It is taken out of the address bar and the history too. */
export function takeTokenFromUrl() {
  if (!location.hash.startsWith("#token=")) return;
  const written = location.hash.slice("#token=".length);
  try {
    keepToken(decodeURIComponent(written));
  } catch {
    keepToken(written); // its percent sign is no escape
  }
  history.replaceState(null, "", location.pathname);
}

/** A link that is opened in a new tab starts without a token. */
export function askOtherTabs() {
  tabs.postMessage({ asks: true });
  return new Promise((resolve) => setTimeout(resolve, ASK_MS));
}

export function signOut(url) {
  tabs.postMessage({ signsOut: true });
  sessionStorage.clear();
  url ? location.assign(url) : location.reload();
}

tabs.onmessage = ({ data }) => {
  if (data.asks && token()) tabs.postMessage({ token: token() });
  if (data.token && !token()) {
    keepToken(data.token);
    dispatchEvent(new HashChangeEvent("hashchange"));
  }
  if (data.signsOut) {
    sessionStorage.clear();
    location.reload();
  }
};

/** Small things that outlive a reload of this tab. */
export const recall = (name) => JSON.parse(sessionStorage.getItem(name));
export const remember = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
