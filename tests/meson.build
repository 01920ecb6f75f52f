subdir('unit')
subdir('differential')
