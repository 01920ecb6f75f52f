namespace cuwhy {}
