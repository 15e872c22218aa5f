import "./page.css";
import { type CSSVariablesResolver, createTheme, MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { createRoot } from "react-dom/client";
import { Console } from "./Console";
import { AccountPage } from "./screens/Account";

const theme = createTheme({
  primaryColor: "indigo",
  primaryShade: 8,
  defaultRadius: "md",
  respectReducedMotion: true,
  components: {
    InputWrapper: {
      defaultProps: { inputWrapperOrder: ["label", "input", "description", "error"] },
    },
    Anchor: { defaultProps: { underline: "always", inherit: true } },
  },
});

// The library's own greys and reds have too little contrast.
const colours: CSSVariablesResolver = () => ({
  variables: {},
  light: {
    "--mantine-color-dimmed": "#565e66",
    "--mantine-color-placeholder": "#666e76",
    "--mantine-color-error": "#b42020",
  },
  dark: {
    "--mantine-color-dimmed": "#b0b0b0",
    "--mantine-color-placeholder": "#a0a0a0",
    "--mantine-color-error": "#ff9b9b",
    "--mantine-color-anchor": "#a5b8ff",
  },
});

const root = document.getElementById("root");
if (root) {
  createRoot(root).render(
    <MantineProvider theme={theme} cssVariablesResolver={colours} defaultColorScheme="auto">
      <Notifications position="top-right" />
      {document.body.dataset.page === "account" ? <AccountPage /> : <Console />}
    </MantineProvider>,
  );
}
